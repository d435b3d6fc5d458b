"""Makes a writer's Markdown safe to join a report. Its words stay, and only evidence ids read as citations.

What would pass for a citation is set as inline code, which reads well both raw and rendered. A backslash would
not do: chat products escape their real markers that way, so readers of reports accept those too.
"""

import re
from collections.abc import Callable, Iterator, Sequence

from leadline.agent.common.text.terms import HAN
from leadline.agent.dialogue.parsing import visible_text
from leadline.agent.evidence.citations import ID, MARKER, normalize_markers

HEADING = re.compile(r"^ {0,3}(#{1,6}) +(.*)$", re.MULTILINE)
CODE_SPAN = r"``(?:[^`\n]|`(?!`)){1,500}+``|`[^`\n]{1,500}+`"

_FENCE = re.compile(r"[ \t>]*+(?:(?:[-*+]|\d{1,3}[.)]) +)?(`{3,}+|~{3,}+)[^`]*+")
_WRAPPER = re.compile(r"```(?:markdown|md)\n(.*)\n```", re.DOTALL)
_MATH = r"\$\$[^$\n]{1,500}+\$\$|\$(?![\s\d])[^$\n]{1,300}+(?<!\s)\$(?!\d)|\\\([^\n]{1,300}?\\\)"
_IN_URL = r"\s<>\"`|\[\]()\\，。；：！？、（）【】《》「」“”‘’…—"
_URL = (
    r"(?:(?:https?|ftp|file|corpus)://|(?<![\w.@/])www\.)"
    rf"(?:[^{_IN_URL}{HAN}]|\((?!ev_)[^{_IN_URL}]{{0,200}}+\)|(?<=[/=_])[{HAN}]++)*(?<![.,;:!?'*])"
)
_OPEN, _CLOSE = r"\[【［〔", r"\]】］〕"
_INSIDE = rf"(?:(?!ev_\d)[^{_OPEN}{_CLOSE}`\n\\()]|(?<=,)\n)"
_BRACKETS = (
    rf"[{_OPEN}]{{1,2}}(?:(?={_INSIDE}{{0,400}}?[\d^¹²³⁰-⁹①-⑳]){_INSIDE}{{1,400}}+\\?[{_CLOSE}]{{1,2}}"
    rf"|{_INSIDE}{{1,80}}+[{_CLOSE}](?=[:：]))"
)
_TOKEN = re.compile(
    rf"(?P<kept>{CODE_SPAN}|(?![^\n$]{{0,300}}ev_\d)(?=\\)(?:{_MATH})|(?=\$)(?!\$\$?[^\n$]{{0,500}}ev_\d)(?:{_MATH}))"
    rf"|(?P<marker>(?a:{MARKER.pattern}))"
    rf"|(?P<link>!?\[(?P<label>[^\[\]\n]{{0,500}}+)\]\((?P<target>{_URL})\))"
    rf"|(?P<quoted><{_URL}>|{_URL}|(?:(?<!\w)[A-Za-z_]\w{{0,30}}+(?=\[)|\\)?(?:{_BRACKETS})(?:(?!\[ev_){_BRACKETS})*+"
    r"|\[@[^\[\]`\n]{1,200}+\]|\\cite[pt]?\{[^{}`\n]{0,200}+\}|(?:file)?cite(?:turn\d+[a-z]+\d+)+"
    r"|(?:Source|来源) ?\d{1,3}(?=[:：]))"
    r"|(?P<escaped>\\[!-/:-@\[-`{-~])"
    r"|(?P<power><sup>(?P<raised>[\w+−-]{1,9})</sup>)"
    r"|(?P<special>`|<(?!br ?/?>|/?sub>)(?=[A-Za-z/!]))"
    r"|(?P<private>[\ue200-\ue202])",  # a chat product's own marker
    re.ASCII,
)
_LEADING_MARKERS = re.compile(
    r"^([ \t>*|+•-]*+(?:\d{1,3}[.)] +)?)((?:\[ev_\d+\] ?)++)[:： ]*+(?=[^\n]*?[^\W_])(.*?)([ .。|]*)$",
    re.MULTILINE,
)


def sanitize_markdown(text: str, heading: str, allowed: Sequence[str]) -> str:
    """Set headings in bold, or drop one that repeats `heading`. Markers of ids that are not `allowed` go too."""

    def demote(match: re.Match[str]) -> str:
        title = match[2].strip("#* ")
        return "" if title.casefold() in ("", heading.casefold() or "answer") else f"**{title}**"

    def escape(token: re.Match[str]) -> str:
        match token.lastgroup:
            case "marker":
                kept = "".join(f"[{key}]" for key in dict.fromkeys(ID.findall(token[0])) if key in allowed)
                return " " + kept if kept and token[0].startswith(" ") else kept
            case "link" if token["label"] not in ("", token["target"]):
                return f"{_TOKEN.sub(escape, token['label'])} (`{token['target']}`)"
            case "link" | "quoted":
                return f"`{' '.join((token['target'] or token[0]).strip('<>').split())}`"
            case "power":
                return f"^{token['raised']}"
            case "special":
                return "\\" + token[0]
            case "private":
                return " "
        return token[0]

    def clean(prose: str) -> str:
        prose = _TOKEN.sub(escape, normalize_markers(HEADING.sub(demote, prose), allowed))
        prose = change_outside_code(lambda part: part.replace("](", "] ("), prose)  # or it is a link
        return _LEADING_MARKERS.sub(r"\1\3 \2\4", prose)  # or it is an entry of a reference list

    pieces = split_at_fences(unwrap(text))
    return "".join(piece if is_code else clean(piece) for piece, is_code in pieces).strip()


def unwrap(text: str) -> str:
    """Take off what a model may put around its text: its reasoning, <write> tags or a Markdown fence."""
    text = text.strip()
    text = visible_text(text) if text.startswith("<think") else text
    text = text.removeprefix("<write>").removesuffix("</write>").strip()
    return wrapped[1] if (wrapped := _WRAPPER.fullmatch(text)) else text


def split_at_fences(text: str) -> Iterator[tuple[str, bool]]:
    """Yield runs of lines, and whether each is code. An open fence is closed, or it would swallow what follows."""
    fence, lines = "", list[str]()
    for line in re.split(r"(?<=\n)", text):
        found = _FENCE.fullmatch(line)
        if found and not fence:
            yield "".join(lines), False
            fence, lines = found[1], []
        elif found and found[1].startswith(fence) and not line[found.end(1) :].strip():
            yield "".join([*lines, line]), True
            fence, lines = "", []
            continue
        lines.append(line)
    yield "".join([*lines, f"\n{fence}" if fence else ""]), bool(fence)


def change_outside_code(change: Callable[[str], str], text: str) -> str:
    pieces = []
    for piece, is_code in split_at_fences(text):
        parts = ["", piece] if is_code else re.split(rf"(\\[\\`]|{CODE_SPAN})", piece)
        pieces += [part if index % 2 else change(part) for index, part in enumerate(parts)]
    return "".join(pieces)
