"""Citations and markup within a paragraph.

Markup is overwritten with filler of the same length, so an offset in the mask is one in the report.
"""

import html
import re
from collections.abc import Container
from dataclasses import dataclass, field

from leadline.agent.common.text.terms import HAN
from leadline.eval.claims.markers import label_key, labels_in
from leadline.eval.claims.urls import URL_IN_PROSE, trim_url

STYLE = "\x00"  # emphasis and tags
CITE = "\x01"  # a citation that is no part of its sentence
LINK_OPEN, LINK_CLOSE = "\x02", "\x03"  # around link text that is read as part of the sentence

_LINK_TEXT = r"(?:[^\[\]\\]++|\\.|\[(?:[^\[\]\\]++|\\.)*+\])*+"
_DESTINATION = r"(?:[^()\\]++|\\.|\((?:[^()]++|\([^()]*+\))*+\))*+"
_ANGLED = r"(?:[^<>\\\n]++|\\.)*+"
LINK = (
    rf"\[(?P<text>{_LINK_TEXT})\]"
    rf"\((?:\s*+<(?P<angled>{_ANGLED})>(?:\s++\"[^\"]*+\")?\s*+|(?P<destination>{_DESTINATION}))\)"
)
_TAGS = (
    "a|b|i|u|s|p|em|strong|span|div|sup|sub|small|mark|br|hr|li|ul|ol|h[1-6]|img|font|center|del|ins|cite|ref"
    "|blockquote|details|summary|section|caption|figcaption|figure|table|thead|tbody|tr|td|th|answer|report|[a-z]++:[a-z]++"
)
# A choice of literals is found several times faster than a token, and faster still if none is a word.
_MARKUP_STARTS = (*"[【［〔`$\\<*_~&\ue200", "![")
_URL_STARTS = ("http", "ftp:", "file:", "corpus:", "www.")
_MARKUP_START = re.compile("|".join(map(re.escape, _MARKUP_STARTS)))
_TOKEN_START = re.compile("|".join(map(re.escape, _MARKUP_STARTS + _URL_STARTS)))
_TOKEN = re.compile(
    r"(?P<code>``(?:[^`]|`(?!`))++``|`[^`]++`|<code>[^<]*+</code>)"
    r"|(?P<math>\$\$[^$]++\$\$|\$(?![\s\d])[^$\n]{1,300}+(?<!\s)\$(?!\d)|\\\((?:[^\\\n]|\\[^()])*+\\\))"
    rf"|(?P<image>!\[(?![\d^]){_LINK_TEXT}\]\({_DESTINATION}\)|<!--[^<>]*+>)"
    rf"|(?P<link>{LINK})"
    r"|(?P<marker>\\?(?:\[\[|[\[【［〔])(?P<content>[^\[\]【】［］〔〕\\]*+)\\?(?:(?<=[^\[])\]\]|[\]】］〕]))"
    r"|(?P<escape>\\[!-/:-@\[-`{-~\n])"
    r"|(?P<autolink><[a-zA-Z][\w+.-]*+://[^<>\n]*+>)"
    r"|(?P<anchor><a\s(?>[^<>]*?href=[\"'])(?>(?P<href>[^\"<>]*?)[\"'](?=[\s>]))[^<>]*+>"
    r"(?P<anchor_text>(?:[^<]++|<(?!/?a\b))*+)</a>)"
    r"|(?P<cite_tag><(?:\w++:)?cite\s++(?:ids?|index)=\"(?P<ids>[^\"<>]*+)\"[^<>]*+>"
    r"(?:(?P<cited>(?:[^<]++|<(?!/?(?:\w++:)?cite\b))*+)</(?:\w++:)?cite>)?)"
    r"|(?P<superscript><sup>(?P<raised>[\d,;\s–-]++)</sup>)"
    rf"|(?P<tag></?(?:{_TAGS})(?:\s++[\w-]++=[^<>]*+|\s*+/?)>)"
    rf"|(?P<url>{URL_IN_PROSE})"
    r"|(?P<opaque>\ue200[^\ue200\ue201]*+\ue201)"
    r"|(?P<entity>&#?\w{2,8};)"
    r"|(?P<emphasis>\*++|_++|~~)",
    re.DOTALL,
)
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ANGLE_ESCAPE = re.compile(r"\\([<>\\])")
_TITLE = re.compile(r"\s(?:\"[^\"]*+\"|'[^']*+')$")
_IS_ADDRESS = re.compile(r"[a-zA-Z][\w+.-]*+:\S|www\.|[\w./-]*[./]\w")
_NAMES_NOTHING = re.compile(
    r"[\W_]*+(?:(?:sources?|link|ref|来源|链接|原文)(?: ?\d{1,3})?|\d{1,3}|\w++://\S++|www\.\S++)[\W_]*+",
    re.IGNORECASE,
)
_LINK_MARKUP = re.compile(r"[*`]|\\(?=[^\w\s]|_)|</?\w++>")
_SOURCE_NAME = re.compile(
    r"[\w.-]+\.(?:com|org|net|gov|edu|io|cn|uk)(?:\+\d+)?|[A-Z][^,]{1,40}, (?:19|20)\d\d[a-z]?"
)
_CLAUSE_END = re.compile(r" ?(?:[.;。；，\[]|$)")
_LEADS_TO_NAME = re.compile(r"\b(?:by|to|at|on|in|of|from|is|was|as|and|with|see) $")
_RANGE_END = re.compile(r"[-–]\[(\d{1,3})\](?!\()")
_NEXT_LABEL = re.compile(r"\[([^\[\]]*+)\](?!\()")
_POWER_BASE = re.compile(r"(?:\d|(?<![A-Za-z])(?:[A-Za-zα-ω]|[kcmnμ]m|ft|mi))$")
_LATIN_OR_DIGIT = re.compile(rf"[^\W_{HAN}]")


@dataclass(slots=True)
class Cite:
    """A citation at `start:end` of the report, by URL or by labels that a reference list resolves."""

    start: int
    end: int
    url: str | None = None
    labels: tuple[str, ...] = ()
    wraps_text: bool = False


@dataclass(slots=True)
class MaskedText:
    start: int
    mask: str
    cites: list[Cite] = field(default_factory=list)


def is_power(before: str) -> bool:
    """Tell whether a raised number after this text is an exponent, as in 10⁶ or km²."""
    return bool(_POWER_BASE.search(before[-4:])) and not re.search(r"\b(?:19|20)\d\d$", before[-5:])


def link_url(link: re.Match[str]) -> str | None:
    """Return the target of a match of `LINK`, or None if it names no source."""
    if link["angled"] is not None:
        return _ANGLE_ESCAPE.sub(r"\1", link["angled"]) or None
    target = link["destination"].strip()
    target = written_url(_TITLE.sub("", target).strip() if target.endswith(('"', "'")) else target)
    return target if _IS_ADDRESS.match(target) and not target.startswith("mailto:") else None


def written_url(text: str) -> str:
    """Undo Markdown's escapes, and give "www." the scheme that it implies."""
    url = (_ESCAPE.sub(r"\1", text) if "\\" in text else text).replace("&amp;", "&")
    return f"https://{url}" if url.startswith("www.") else url


def mask_markup(text: str, start: int, known: Container[str]) -> MaskedText:
    """Mask `text`, which stands at offset `start` of a report whose lists define the labels `known`."""
    masker = _Masker(text, start, known)
    return MaskedText(start, masker.mask(0, len(text)), masker.cites)


class _Masker:
    def __init__(self, text: str, offset: int, known: Container[str]) -> None:
        self.text, self.offset, self.known = text, offset, known
        self.cites: list[Cite] = []
        self._starts = _TOKEN_START if "://" in text or "www." in text else _MARKUP_START

    def mask(self, start: int, end: int) -> str:
        parts = []
        while found := self._starts.search(self.text, start, end):
            token = _TOKEN.match(self.text, found.start(), end)
            masked = self._mask_token(token) if token else found[0][0]
            parts += [self.text[start : found.start()], masked]
            start = found.start() + len(masked)
        return "".join(parts) + self.text[start:end]

    def _mask_token(self, token: re.Match[str]) -> str:
        """Return the mask of the token, or of as much of it as is settled."""
        source = token[0]
        match token.lastgroup:
            case "marker":
                return self._marker(token)
            case "emphasis":
                return source if self._is_literal(token) else STYLE * len(source)
            case "link":
                return self._link(token, "text", link_url(token))
            case "anchor":
                url = html.unescape(token["href"]) if "&amp;" in token["href"] else token["href"]
                return self._link(token, "anchor_text", url if _IS_ADDRESS.match(url) else None)
            case "url":
                url = trim_url(source)
                return self._cite(token.start(), len(url), url=written_url(url))
            case "autolink":
                return self._cite(token.start(), len(source), url=source[1:-1])
            case "cite_tag":
                return self._cite_tag(token)
            case "superscript":
                labels = labels_in(token["raised"].strip(), self.known)
                if labels and not is_power(self._before(token)):
                    return self._cite(token.start(), len(source), labels=labels)
                return "^".ljust(len("<sup>"), STYLE)
            case "opaque":  # a chat product's private marker, copied without its source
                return self._cite(token.start(), len(source), labels=re.findall(r"turn\w+", source))
            case "code" if source[0] == "`":
                return source.replace("`", STYLE)
            case "escape":
                return STYLE + source[1]
            case "entity":
                return html.unescape(source).ljust(len(source), STYLE)
            case "tag":
                gap = "\n" if source.startswith(("<br", "</p>", "</li", "</div")) else ""
                return gap.ljust(len(source), STYLE)
            case "image":
                return STYLE * len(source)
        return source

    def _before(self, token: re.Match[str]) -> str:
        return self.text[max(token.start() - 26, 0) : token.start()]

    def _is_literal(self, token: re.Match[str]) -> bool:
        if token[0] == "**":
            return False
        before = self.text[token.start() - 1 : token.start()] or " "
        after = self.text[token.end() : token.end() + 1] or " "
        inside_word = _LATIN_OR_DIGIT.match(before) and _LATIN_OR_DIGIT.match(after)
        return bool(inside_word or (before + after).isspace())

    def _cite(self, start: int, length: int, url: str | None = None, labels: list[str] | None = None) -> str:
        start += self.offset
        self.cites.append(Cite(start, start + length, url, tuple(labels or ())))
        return CITE * length

    def _marker(self, token: re.Match[str]) -> str:
        content = token["content"].strip()
        labels = labels_in(content, self.known, self._before(token))
        range_end = _RANGE_END.match(self.text, token.end())
        if labels and range_end and (spanned := labels_in(f"{content}-{range_end[1]}", self.known)):
            return self._cite(token.start(), range_end.end() - token.start(), labels=spanned)
        following = _NEXT_LABEL.match(self.text, token.end())
        if following and token[0][0] == "[" and (content[:1].isalpha() or not labels):
            label = label_key(following[1] or content)
            if label in self.known and (not labels or not following[1]):  # [text][label] or [label][]
                return self._around(token.start(), token.span("content"), following.end(), None, [label])
        if not labels:
            return STYLE + "[" if token[0][0] == "\\" else token[0][0]
        is_phrase = len(content) > 1 and content.replace(" ", "").isalpha()
        if is_phrase and not self._before(token)[-1:].isalnum():  # [text], defined elsewhere
            return self._around(token.start(), token.span("content"), token.end(), None, labels)
        return self._cite(token.start(), len(token[0]), labels=labels)

    def _link(self, token: re.Match[str], group: str, url: str | None) -> str:
        text = token[group]
        labels = labels_in(re.sub(r"</?sup>|[\[\]\\]", "", text), self.known)
        if url is None and labels:  # a link to the reference list, or [1](an aside)
            is_aside = group == "text" and not (token["destination"] or "#").startswith("#")
            length = token.end(group) + 1 - token.start() if is_aside else len(token[0])
            return self._cite(token.start(), length, labels=labels)
        if url is not None and (labels or self._only_cites(token, text)):
            return self._cite(token.start(), len(token[0]), url=url)
        return self._around(token.start(), token.span(group), token.end(), url, [])

    def _only_cites(self, link: re.Match[str], text: str) -> bool:
        """Tell whether the sentence reads well without the link's text, such as "source"."""
        if _NAMES_NOTHING.fullmatch(text) or text.startswith("!["):
            return True
        ends_clause = _CLAUSE_END.match(self.text, link.end()) and not _LEADS_TO_NAME.search(
            self._before(link)
        )
        return bool(ends_clause and len(text) < 60 and _SOURCE_NAME.fullmatch(text))

    def _around(self, start: int, text: tuple[int, int], end: int, url: str | None, labels: list[str]) -> str:
        """Mask a link and keep its text."""
        if url or labels:
            self.cites.append(
                Cite(self.offset + text[0], self.offset + end, url, tuple(labels), wraps_text=True)
            )
        inner = _LINK_MARKUP.sub(lambda markup: STYLE * len(markup[0]), self.text[text[0] : text[1]])
        return LINK_OPEN * (text[0] - start) + inner + LINK_CLOSE * (end - text[1])

    def _cite_tag(self, token: re.Match[str]) -> str:
        labels = labels_in(token["ids"], self.known) or [token["ids"]]
        # WebWeaver's tag follows a claim and quotes the source. Other tags enclose the claim.
        before = self._before(token).rstrip(" *")
        is_sentence = before[-1:] in ".!?。！？" and self.text.startswith((".", "。"), token.end())
        is_quotation = token[0].startswith("<qwen:") and before and not is_sentence
        if is_quotation or not token["cited"]:
            return self._cite(token.start(), len(token[0]), labels=labels)
        start, end = token.span("cited")
        self.cites.append(
            Cite(self.offset + start, self.offset + token.end(), None, tuple(labels), wraps_text=True)
        )
        return LINK_CLOSE * (start - token.start()) + self.mask(start, end) + LINK_CLOSE * (token.end() - end)
