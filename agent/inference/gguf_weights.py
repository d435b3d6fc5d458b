"""Finds, downloads or converts the GGUF file that a model setting names, and identifies its content."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

from leadline.agent.common.paths import cache_folder
from leadline.agent.common.records import digest
from leadline.agent.errors import InputError
from leadline.agent.inference.hub import hub_file, hub_file_names

QUANTIZATIONS = ("q8_0", "q4_0", "f16")

_CONVERTER_VERSION = 1  # raise it when convert.py writes other bytes
_DESCRIPTIONS = ("config.json", "tokenizer.json", "tokenizer_config.json", "chat_template.jinja")
_PART = re.compile(r"-\d{5}-of-(\d{5})\.gguf$")


@dataclass(frozen=True)
class Weights:
    path: Path
    fingerprint: str


def resolve_weights(spec: str, quantization: str) -> Weights:
    """Take a .gguf file, a safetensors folder, `owner/name` or `owner/name:FILE`.

    Only the first use of a repository touches the network, so its weights do not change between runs.
    """
    quantization = quantization.lower()
    local = Path(spec).expanduser()
    if local.is_file():
        path = local.absolute()
    elif local.is_dir():
        files = [_stamp(file) for file in sorted(local.iterdir()) if file.is_file()]
        path = _convert_once(
            local, spec, quantization, _cache_path(local.resolve().name, quantization, files)
        )
    elif spec.endswith(".gguf") and not re.fullmatch(r"[\w.-]+/[\w.-]+:.+", spec):
        raise InputError(f"There is no file {spec}. For a file on Hugging Face, write owner/name:FILE.")
    else:
        path = _from_hub(spec, quantization)
    return Weights(path, digest([_content_hash(Path(part)) for part in _parts(str(path))]))


def _from_hub(spec: str, quantization: str) -> Path:
    repository, _, name = spec.partition(":")
    target = _cache_path(repository, quantization)
    if not name and target.exists():
        return target
    choice = target.with_suffix(".choice")  # which file of a GGUF repository has this quantization
    if not name and choice.exists():
        name = choice.read_text(encoding="utf-8")
    if not name:
        names = hub_file_names(repository)
        if not any(name.endswith(".gguf") for name in names):
            return _convert_once(
                _checkpoint(repository, names, quantization), repository, quantization, target
            )
        name = _pick(repository, names, quantization)
        choice.write_text(name, encoding="utf-8")
    files = [hub_file(repository, part) for part in _parts(name)]
    return files[0]


def _pick(repository: str, names: list[str], quantization: str) -> str:
    models = sorted({_parts(name)[0] for name in names if name.endswith(".gguf") and "mmproj" not in name})
    ending = re.compile(rf"(^|[-_./]){re.escape(quantization)}(-\d+-of-\d+)?\.gguf$")
    matches = [name for name in models if ending.search(name.lower().replace("fp16", "f16"))]
    if len(matches) != 1:
        raise InputError(
            f"{repository} has {len(matches)} files with the quantization {quantization}. "
            f"Write {repository}:FILE with one of {', '.join(matches or models)}."
        )
    return matches[0]


def _parts(name: str) -> list[str]:
    """A large model comes in numbered files; llama.cpp takes the first and finds the rest beside it."""
    if not (match := _PART.search(name)):
        return [name]
    return [f"{name[: match.start()]}-{i:05}-of-{match[1]}.gguf" for i in range(1, int(match[1]) + 1)]


def _checkpoint(repository: str, names: list[str], quantization: str) -> Path:
    """Download the small files, and the weights only if they can be converted."""
    from leadline.agent.inference.gguf_conversion import check_convertible

    _check_quantization(quantization)
    shards = [name for name in names if re.fullmatch(r"model[\w-]*\.safetensors", name)]
    if not shards or "config.json" not in names:
        raise InputError(f"{repository} holds no GGUF or safetensors model. Name a repository that does.")
    folder = hub_file(repository, "config.json").parent
    for name in set(_DESCRIPTIONS).intersection(names):
        hub_file(repository, name)
    check_convertible(folder, repository)
    for name in shards:
        hub_file(repository, name)
    return folder


def _convert_once(folder: Path, name: str, quantization: str, target: Path) -> Path:
    with FileLock(target.with_suffix(".lock")):
        if not target.exists():
            from leadline.agent.inference.gguf_conversion import check_convertible, convert

            _check_quantization(quantization)
            check_convertible(folder, name)
            partial = target.with_suffix(".partial")
            try:
                convert(folder, name, quantization, partial)
                partial.replace(target)
            finally:
                partial.unlink(missing_ok=True)
    return target


def _check_quantization(quantization: str) -> None:
    if quantization not in QUANTIZATIONS:
        raise InputError(
            f"Safetensors cannot be converted to {quantization!r}. "
            f"Choose one of {', '.join(QUANTIZATIONS)}, or name a GGUF repository."
        )


def _cache_path(name: str, quantization: str, files: object = None) -> Path:
    label = re.sub(r"[^\w.]+", "-", f"{name[-80:]}-{quantization}")
    return cache_folder("models") / f"{label}-{digest(name, files, _CONVERTER_VERSION)[:8]}.gguf"


def _stamp(file: Path) -> tuple[str, int, int]:
    status = file.stat()
    return str(file.resolve()), status.st_size, status.st_mtime_ns


def _content_hash(file: Path) -> str:
    """Hashing gigabytes takes seconds, so the hash is kept until the file's size or time changes."""
    if not file.is_file():
        raise InputError(f"{file} is missing. Keep all parts of a model in one folder.")
    note = cache_folder("models/hashes") / digest(_stamp(file))
    with FileLock(note.with_suffix(".lock")):
        if not note.exists() or not note.read_text():
            with file.open("rb") as content:
                if content.read(4) != b"GGUF":
                    raise InputError(f"{file} is not a GGUF file. Name one, or a safetensors model's folder.")
                content.seek(0)
                note.write_text(hashlib.file_digest(content, "sha256").hexdigest())
        return note.read_text()
