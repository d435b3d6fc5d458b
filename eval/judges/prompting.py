"""What every prompt for a judging model shares."""

from pathlib import Path
from urllib.parse import urlsplit

from leadline.agent.common.records import digest
from leadline.agent.model.settings import ModelSettings
from leadline.agent.prompts import Prompts
from leadline.agent.search.addresses import LOOPBACK_HOSTS

JUDGE_PROMPTS = Prompts(Path(__file__).with_name("templates"))

_DECIDING = {
    *("name", "weights", "quantization", "tool_calls", "context_tokens", "max_tokens"),
    *("temperature", "top_p", "reasoning_effort", "extra_body"),
}


def fence(tag: str, text: str) -> str:
    """Wrap outside text in tags that it cannot close, since they hold its own hash."""
    tag = f"{tag}-{digest(text)[:8]}"
    return f"<{tag}>\n{text}\n</{tag}>"


def number_lines(texts: list[str]) -> str:
    return "\n".join(f"{number}. {' '.join(text.split())}" for number, text in enumerate(texts, 1))


def model_fingerprint(model: ModelSettings) -> str:
    """Covers what decides a reply. Keys, pacing and the port of a server on this machine do not."""
    address = urlsplit(model.base_url or "")
    server = "" if address.hostname in LOOPBACK_HOSTS else f"{address.hostname}:{address.port}"
    return digest(
        server, address.path.rstrip("/"), model.model_dump(mode="json", include=_DECIDING), model.is_small
    )
