"""Turns text that cites evidence ids into a report. Numbers and the reference list come from code alone."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from leadline.agent.contract import Report
from leadline.agent.dialogue.parsing import visible_text
from leadline.agent.evidence.bank import Evidence, MemoryBank, normalize_id, one_line

_ID = re.compile(r"\bev_\w{1,20}", re.ASCII)
MARKER = re.compile(r" ?(?:[\[(【（]\^?ev_[\w ,;，、-]{1,300}[\])】）]|\bev_\d+\b)", re.ASCII)
_ODD_ID = r"ev(?:idence)?\\?[_ -]?\d{1,6}"
_ODD_MARKER = re.compile(
    rf"(`?)(?:\[\[?|【|<cite>)(?:source:? )?({_ODD_ID}(?:[,;，、] ?{_ODD_ID}){{0,30}})(?:\]\]?|】|</cite>)\1",
    re.I,
)
_CODE = re.compile(r"(```.*?```|`[^`\n]+`)", re.DOTALL)
_NUMBER_MARKER = re.compile(r" ?[\[【]\^?(?!0\D)\d{1,3}(?:[ ,，–-]{1,3}\d{1,3}){0,30}[\]】]")
_LINK = re.compile(r"!?\[([^\[\]\n]{0,500})\]\((?:[^()\s]|\([^()\s]{0,200}\)){1,2000}\)")
_URL = re.compile(r" ?<?\b(?:https?|corpus|file)://[^\s<>|，。）]*[^\s<>|，。）.,;:)]>?")
_HEADING = re.compile(r"^ {0,3}#{1,6} +(.*)$", re.MULTILINE)
_HEADING_OR_CODE = re.compile(r"```.*?```|^#{1,2} +([^\n]*)$", re.MULTILINE | re.DOTALL)
_OWN_LIST = re.compile(
    r"^[#* ]{0,9}(?:references|sources|bibliography|参考文献|参考资料)[*:： ]{0,5}$", re.I | re.M
)
_MARKDOWN_SYNTAX = re.compile(r"([\\`*_\[\]<>&])")

_WORDING = {
    "en": ("References", "No evidence was found to answer this question."),
    "zh": ("参考文献", "未找到可以回答这个问题的证据。"),
}


@dataclass(frozen=True)
class Part:
    heading: str  # empty for the opening answer
    text: str


def cited_ids(text: str) -> list[str]:
    return [
        evidence_id
        for marker in MARKER.findall(_normalize_markers(text))
        for evidence_id in _ID.findall(marker)
    ]


def _normalize_markers(text: str) -> str:
    """Read `[EV1]`, `[[ev_1]]` and their like as the citations that they are meant to be."""
    return _ODD_MARKER.sub(
        lambda marker: f"[{', '.join(map(normalize_id, re.findall(_ODD_ID, marker[2], re.I)))}]", text
    )


def sanitize_markdown(text: str, heading: str, allowed: Sequence[str]) -> str:
    """Remove a writer's headings, its list of sources, and every citation that is not an `allowed` id."""

    def demote(match: re.Match[str]) -> str:
        title = match[1].strip("#* ")
        return "" if title.casefold() == heading.casefold() or not heading else f"**{title}**"

    def keep_allowed(marker: re.Match[str]) -> str:
        kept = "".join(f"[{found}]" for found in dict.fromkeys(_ID.findall(marker[0])) if found in allowed)
        return " " + kept if kept and marker[0].startswith(" ") else kept

    def clean(part: str) -> str:
        part = _LINK.sub(
            lambda link: f"[{link[1]}]" if _ID.match(link[1]) or link[1].isdigit() else link[1], part
        )
        part = _NUMBER_MARKER.sub("", _URL.sub("", part))
        return MARKER.sub(keep_allowed, _HEADING.sub(demote, part))

    text = visible_text(text) if _OWN_LIST.fullmatch(heading) else strip_reference_list(text)
    text = _normalize_markers(text).replace("<write>", "").replace("</write>", "")
    if text.count("```") % 2:  # an open fence would swallow the rest of the report
        text += "\n```"
    return _apply_outside_code(clean, text).strip()


def strip_reference_list(text: str) -> str:
    return _OWN_LIST.split(visible_text(text))[0]


def split_parts(text: str, allowed: Sequence[str]) -> list[Part]:
    """Split at the writer's own headings. A title above the opening answer is dropped."""
    text = strip_reference_list(text)
    headings = [match for match in _HEADING_OR_CODE.finditer(text) if match[1] is not None]
    starts = [0, *(match.end() for match in headings)]
    ends = [*(match.start() for match in headings), len(text)]
    parts: list[Part] = []
    for title, start, end in zip(["", *(match[1] for match in headings)], starts, ends, strict=True):
        if body := sanitize_markdown(text[start:end], title, allowed):
            parts.append(Part(title if parts else "", body))
    return parts


def cite(sentence: str, ids: Sequence[str]) -> str:
    return insert_before_stop(sentence, " " + "".join(f"[{evidence_id}]" for evidence_id in ids))


def insert_before_stop(sentence: str, mark: str) -> str:
    """Put `mark` before the full stop."""
    body = sentence.rstrip(".!?。！？:;, ")
    ending = sentence[len(body) :].strip(":;, ")[:1] or ("" if body.endswith(('."', ".”")) else ".")
    return f"{body}{mark}{ending}"


def no_evidence(language: str) -> Report:
    return Report(_WORDING.get(language, _WORDING["en"])[1] + "\n", "no_evidence")


def assemble(parts: Sequence[Part], bank: MemoryBank, language: str, stop: str = "finished") -> Report:
    """Join tidied parts, number the sources in order of first use, and list those that are cited."""
    numbers: dict[str, int] = {}

    def renumber(part: str) -> str:
        return re.sub(
            r"\[(ev_\d+)\]", lambda marker: f"[{numbers.setdefault(marker[1], len(numbers) + 1)}]", part
        )

    blocks = []
    for part in parts:
        if part.text and part.heading:
            title = one_line(sanitize_markdown(part.heading, part.heading, ()))
            # A section of this name would be read as the reference list.
            blocks.append(f"## {title} in brief" if _OWN_LIST.fullmatch(title) else f"## {title}")
        if part.text:
            blocks.append(_apply_outside_code(renumber, part.text))
    if numbers:
        blocks.append(f"## {_WORDING.get(language, _WORDING['en'])[0]}")
        blocks += [_reference(number, evidence) for number, evidence in enumerate(bank.retrieve(numbers), 1)]
    return Report("\n\n".join(blocks) + "\n", stop)


def _reference(number: int, evidence: Evidence) -> str:
    title = _MARKDOWN_SYNTAX.sub(r"\\\1", evidence.title[:200] or "Untitled")
    url = re.sub(r"([\\<>])", r"\\\1", evidence.source_url)
    return f"[{number}] [{title}](<{url}>)"


def _apply_outside_code(change: Callable[[str], str], text: str) -> str:
    return "".join(part if index % 2 else change(part) for index, part in enumerate(_CODE.split(text)))
