"""Where a run came from: the code, the libraries, and whether its settings are this user's own."""

import hmac
import platform
import secrets
import subprocess
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from leadline.agent.common.paths import cache_folder
from leadline.agent.common.records import digest

_PASSING_SECRET = secrets.token_bytes(32)
_LIBRARIES = ("leadline", "openai", "pydantic", "hydra-core", "mlflow", "tantivy", "xllamacpp", "onnxruntime")


@cache
def versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {name: version(name) for name in _LIBRARIES}


def git_state() -> dict[str, str | bool]:
    """Describe the checkout in the working folder, which is where the user's prompts and agents change."""
    command = ["git", "--no-optional-locks", "status", "--porcelain=v2", "--branch", "--untracked-files=no"]
    try:
        lines = subprocess.run(
            command, capture_output=True, text=True, check=True, timeout=20
        ).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return {}
    headers = dict(line[2:].split(" ", 1) for line in lines if line.startswith("# "))
    if headers["branch.oid"] == "(initial)":
        return {}
    return {
        "commit": headers["branch.oid"],
        "branch": headers["branch.head"],
        "dirty": len(lines) > len(headers),
    }


def sign_settings(settings: dict[str, Any], overrides: tuple[str, ...], workdir: str) -> str:
    """Sign settings with a secret of this user's, since following a stranger's could run code or send a key."""
    return hmac.new(_own_secret(), digest(settings, overrides, workdir).encode(), "sha256").hexdigest()[:32]


def _own_secret() -> bytes:
    """Where none can be stored, nothing that this process signs is trusted later, which is safe."""
    try:
        return _read_secret()
    except OSError:
        return _PASSING_SECRET


def _read_secret() -> bytes:
    path = cache_folder("identity") / "secret"
    if not path.exists():
        draft = Path(f"{path}.{secrets.token_hex(4)}")
        draft.touch(0o600)
        draft.write_bytes(secrets.token_bytes(32))
        with suppress(FileExistsError):  # another process was first
            path.hardlink_to(draft)
        draft.unlink()
    return path.read_bytes()
