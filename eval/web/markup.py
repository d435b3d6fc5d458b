"""Untrusted Markdown as safe HTML, with each claim marked where it stands."""

import re
import secrets
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple
from unicodedata import east_asian_width

from markdown_it import MarkdownIt
from markdown_it.token import Token
from markupsafe import Markup, escape

from leadline.agent.common.text.terms import words
from leadline.eval.claims.parser import parse_report
from leadline.eval.store.records import CheckedClaim
from leadline.eval.web.wording import SIGNS

# Marks ride through the parser as text. Their ends are punctuation, so that emphasis beside them still
# parses, and their middle is secret, so that a report cannot award itself a verdict.
_SECRET = secrets.token_hex(8)
_MARK = re.compile(rf"\u2e00{_SECRET}(\d*)\u2e01")
# CommonMark reads no emphasis in 是**“甲”**的, where the stars have a letter outside and punctuation inside. An
# empty mark on the letter's side makes both sides punctuation.
_PAD = f"\u2e02{_SECRET}\u2e03"
_STARS = re.compile(r"(?<=([^\s*\\]))\*{2,3}+(?=([^\s*]))")
_BLOCK_SYNTAX = re.compile(r"(?:[\s|>]|[-+*]\s|\d{1,9}[.)]\s|#{1,6}\s)*")
_CLAIM = Markup('<span class="claim is-{}" data-claim="{}">{}</span>')
_SIGN = Markup(
    '<span class="joined">&NoBreak;<button type="button" class="sign is-{0}" data-claim="{1}" '
    'aria-label="Claim {1}: {0}">{2}</button></span>'
)


class _Parser(MarkdownIt):
    def validateLink(self, url: str) -> bool:
        """Every link is parsed; `_Writer` then keeps only web addresses."""
        return True


_PARSER = (
    _Parser("commonmark", {"html": False})
    .enable(["table", "strikethrough"])
    .disable(["image", "reference"])  # a definition would vanish from the page, and an audit must show all
)


def web_address(url: str | None) -> str:
    return url if url and re.match(r"https?://[^\s/]", url, re.IGNORECASE) else ""


class Mark(NamedTuple):
    start: int
    end: int
    claim: int  # from 1
    verdict: str


def claim_marks(
    report: str, claims: Sequence[CheckedClaim], references: Mapping[str, str] | None = None
) -> list[Mark]:
    """A repeated claim is stored once, and each of its copies gets its verdict."""
    marks = {
        claim.start: Mark(claim.start, claim.end, number, claim.verdict)
        for number, claim in enumerate(claims, 1)
    }
    firsts = {tuple(words(claim.text)): marks[claim.start] for claim in claims}
    for copy in parse_report(report, references).claims if claims else ():
        if first := firsts.get(tuple(words(copy.text))):
            marks.setdefault(copy.start, first._replace(start=copy.start, end=copy.end))
    return sorted(marks.values())


def as_html(markdown: str, marks: Sequence[Mark] = ()) -> Markup:
    tokens = _PARSER.parse(_STARS.sub(_pad_stars, _insert_marks(markdown, marks)))
    writer = _Writer({mark.claim: mark.verdict for mark in marks})
    for token in tokens:
        if token.type == "inline":
            token.children = [
                Token("html_inline", "", 0, content="".join(writer.write(token.children or [])))
            ]
        elif token.type in ("fence", "code_block"):
            token.content, token.info = _MARK.sub("", token.content.replace(_PAD, "")), ""
        elif token.type.startswith("heading"):
            token.tag = f"h{min(max(int(token.tag[1]), 2), 4)}"  # the page has the only h1
        elif alignment := token.attrs.pop("style", None):  # the content security policy allows no style
            token.attrs["class"] = str(alignment).partition(":")[2]
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _pad_stars(stars: re.Match[str]) -> str:
    before, after = stars.groups()
    is_wide = any(east_asian_width(each) in ("W", "F", "A") for each in (before, after))
    if not is_wide or before.isalnum() == after.isalnum():
        return stars[0]
    return _PAD + stars[0] if before.isalnum() else stars[0] + _PAD


def _insert_marks(markdown: str, marks: Sequence[Mark]) -> str:
    parts, done = [], 0
    for mark in marks:
        text = markdown[mark.start : mark.end].rstrip("| \t\r\n")
        start = mark.start + len(_BLOCK_SYNTAX.findall(text)[0])
        if done <= start < (end := mark.start + len(text)):
            opening, closing = f"\u2e00{_SECRET}{mark.claim}\u2e01", f"\u2e00{_SECRET}\u2e01"
            parts += [markdown[done:start], opening, markdown[start:end], closing]
            done = end
    return "".join(parts) + markdown[done:]


class _Writer:
    """A claim may run across emphasis, links and table cells, so each piece of its text is wrapped alone."""

    def __init__(self, verdicts: Mapping[int, str]) -> None:
        self._verdicts = verdicts
        self._open = 0

    def write(self, tokens: Sequence[Token]) -> Iterator[str]:
        closings = []
        for token, following in zip(tokens, [*tokens[1:], None], strict=False):
            match token.type:
                case "text":
                    yield from self._text(token.content)
                case "code_inline":
                    yield from ("<code>", *self._text(token.content), "</code>")
                case "softbreak" if not (following and following.content.startswith("[")):
                    yield from self._text("\n")
                case "softbreak" | "hardbreak":  # as between the lines of a reference list
                    yield "<br>"
                case "link_open":
                    url = str(token.attrs["href"])
                    if web_address(url) and _SECRET not in url:
                        yield f'<a href="{escape(url)}" rel="noopener noreferrer nofollow" target="_blank">'
                        closings.append("</a>")
                    else:
                        closings.append("")
                case "link_close":
                    yield closings.pop()
                case _:
                    yield f"<{'/' if token.nesting < 0 else ''}{token.tag}>"

    def _text(self, content: str) -> Iterator[str]:
        for place, piece in enumerate(_MARK.split(content.replace(_PAD, ""))):
            verdict = self._verdicts.get(self._open, "")
            if place % 2:
                if verdict:
                    yield _SIGN.format(verdict, self._open, SIGNS.get(verdict, "?"))
                self._open = int(piece or 0)
            elif piece:
                yield _CLAIM.format(verdict, self._open, piece) if verdict else escape(piece)
