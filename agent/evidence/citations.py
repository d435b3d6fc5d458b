"""The markers with which a writer cites evidence, such as [ev_3]."""

import re
from collections.abc import Container, Sequence

from leadline.agent.evidence.bank import normalize_id

ID = re.compile(r"\bev_\w{1,20}", re.ASCII)
MARKER = re.compile(
    r" ?(?:[\[(【（]\^?ev_\w{1,20}+(?:(?:[ ,;，、-]|and){1,6}+ev_\w{1,20}+){0,50}+ ?[\])】）]|\bev_\d+\b)",
    re.ASCII,
)
_ODD_ID = r"ev(?:idence)?\\?[_ -]?\d{1,6}"
_ODD_MARKER = re.compile(
    rf"(`?)(?:\[\[?|【|<cite>)(?:source:? )?({_ODD_ID}(?:[,;，、] ?{_ODD_ID}){{0,30}})(?:\]\]?|】|</cite>)\1",
    re.I,
)


def cited_ids(text: str) -> list[str]:
    return [found for marker in MARKER.findall(normalize_markers(text)) for found in ID.findall(marker)]


def normalize_markers(text: str, allowed: Container[str] | None = None) -> str:
    """Read `[EV1]`, `[[ev_1]]` and their like as citations. `[EV 2030]` is text, unless that id is `allowed`."""

    def respell(marker: re.Match[str]) -> str:
        ids = [normalize_id(found) for found in re.findall(_ODD_ID, marker[2], re.I)]
        is_marker = allowed is None or "_" in marker[2] or any(found in allowed for found in ids)
        return f"[{', '.join(ids)}]" if is_marker else marker[0]

    return _ODD_MARKER.sub(respell, text)


def cite(sentence: str, ids: Sequence[str]) -> str:
    return insert_before_stop(sentence, " " + "".join(f"[{evidence_id}]" for evidence_id in ids))


def insert_before_stop(sentence: str, mark: str) -> str:
    """Put `mark` before the full stop."""
    body = sentence.rstrip(".!?。！？:;, ")
    ending = sentence[len(body) :].strip(":;, ")[:1] or ("" if body.endswith(('."', ".”")) else ".")
    return f"{body}{mark}{ending}"
