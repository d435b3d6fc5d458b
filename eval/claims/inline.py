"""Citations and markup within a paragraph.

Markup is overwritten with filler of the same length, so an offset in the mask is one in the report.
"""

import html
import re
from collections.abc import Container
from dataclasses import dataclass, field

from leadline.agent.common.text.terms import HAN
from leadline.eval.claims.markers import SOURCE, label_key, labels_in, subscripts_at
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
_MARKUP_STARTS = (*"[【［〔`$\\<*_~&\ue200\u200b\u2060", "![", "^[")
_WORD_STARTS = (
    r'http|ftp:|file|corpus:|www\.|cite|iturn|navlist|entity\[|image_group|:contentReference|\(\{"attr'
)
_WORD_HINTS = ("://", "www.", "turn", "oaicite", "entity[", "image_group", '({"attr')
_MARKUP_START = re.compile("|".join(map(re.escape, _MARKUP_STARTS)))
_TOKEN_START = re.compile(f"{_MARKUP_START.pattern}|{_WORD_STARTS}")
_TURN = r"turn\d++[a-z]++\d++"  # ChatGPT's name for a search result
_TOKEN = re.compile(
    r"(?P<emphasis>\*++|_++|~~)"
    r"|(?P<code>``(?:[^`]|`(?!`))++``|`[^`]++`|<code>[^<]*+</code>)"
    r"|(?P<math>\$\$[^$]++\$\$|\$(?![\s\d])[^$\n]{1,300}+(?<!\s)\$(?!\d)|\\\((?:[^\\\n]|\\[^()])*+\\\))"
    rf"|(?P<image>!\[(?![\d^]){_LINK_TEXT}\]\({_DESTINATION}\)|<!--[^<>]*+>)"
    # What a chat product shows as a widget, or not at all, and leaves in a copy.
    r"|(?P<hidden>[\u200b\u2060]++|&#8203;|\(\{\"attribution\":[^()]*+\)|\[cite_(?:start|end)\]|\[span_\d++\]\(\w++\)|\ue200?image_group\ue202?\{[^{}]*+\}\ue201?"
    rf"|\ue200(?:i|navlist|video)\ue202[^\ue200\ue201]*+\ue201|(?:i|navlist[^\n]{{0,100}}?)(?:{_TURN},?)++"
    r"|<(?:span|div|p)\s[^<>]{0,80}?(?:display: ?none|hidden(?=[\s>]))[^<>]*+>"
    r"(?:[^<]++|<(?!/?(?:span|div|p)\b))*+(?:</\w++>)?)"
    r"|(?P<entity_name>\ue200?entity\ue202?\[\"\w++\", ?\"(?P<name>[^\"]++)\"[^\[\]]*+\]\ue201?)"
    rf"|(?P<opaque>\ue200[^\ue200\ue201]*+\ue201|(?:(?:file)?cite|【)(?:[\ue202 ]?{_TURN}(?:L\d++-L\d++)?)++】?"
    r"|(?::contentReference)?\[oaicite:\d++\](?:\{index=\d++\})?|\\cite[pt]?\{[^{}]*+\}|\[@[^\[\]]++\](?!\())"
    r"|(?P<card><grok[:-][^<>]*+>(?:\s*+<argument[^<>]*+>(?P<card_id>[^<]*+)</argument>)?(?:\s*+</grok[^<>]*+>)?)"
    rf"|(?P<note>\^\[{_LINK_TEXT}\](?![(^\[]))"
    rf"|(?P<link>{LINK})"
    r"|(?P<marker>\\?(?:\[\[(?![^\[\]]*+\]\()|[\[【［〔])(?P<content>[^\[\]【】［］〔〕\\]*+)\\?(?:(?<=[^\[])\]\]|[\]】］〕]))"
    r"|(?P<escape>\\[!-/:-@\[-`{-~\n])"
    r"|(?P<autolink><[a-zA-Z][\w+.-]*+://[^<>\n]*+>)"
    r"|(?P<anchor><a\s(?>[^<>]*?href=[\"'])(?>(?P<href>[^\"<>]*?)[\"'](?=[\s>]))[^<>]*+>"
    r"(?P<anchor_text>(?:[^<]++|<(?!/?a\b))*+)</a>)"
    r"|(?P<cite_tag><(?:\w++:)?cite\s++(?P<attribute>ids?|index)=[\"'](?P<ids>[^\"'<>]*+)[\"'][^<>]*+>"
    r"(?:(?P<cited>(?:[^<]++|<(?!/?(?:\w++:)?cite\b))*+)</(?:\w++:)?cite>)?)"
    r"|(?P<superscript><(?:sup(?:\s[^<>]*+)?|cite|citation)>(?P<raised>[\d,;\s–-]++)</\w++>)"
    rf"|(?P<tag></?(?:{_TAGS})(?:\s++[\w-]++=[^<>]*+|\s*+/?)>)"
    rf"|(?P<url>{URL_IN_PROSE})"
    r"|(?P<entity>&#?\w{2,8};)",
    re.DOTALL,
)
_OPAQUE_KEY = re.compile(rf"{_TURN}|oaicite:\d++|(?<=[@{{, ])(?!index=)[a-z][\w:-]*+(?![.])")
_ESCAPE = re.compile(r"\\([!-/:-@\[-`{-~])")
_ANGLE_ESCAPE = re.compile(r"\\([<>\\])")
_TITLE = re.compile(r"\s(?:\"[^\"]*+\"|'[^']*+')$")
_IS_ADDRESS = re.compile(r"[a-zA-Z][\w+.-]*+:\S|www\.|[\w./-]*[./]\w")
_NAMES_NOTHING = re.compile(
    rf"[\W_]*+(?:(?:{SOURCE}|link|链接|原文)(?: ?\d{{1,3}})?|\d{{1,3}}|\w++://\S++|www\.\S++)[\W_]*+"
    rf"|\W{{1,3}}|.{{1,60}} \+\d\d?|(?:oai_)?(?:{SOURCE}|cite) ?\d*+[:：].*",
    re.IGNORECASE,
)
_LINK_MARKUP = re.compile(r"[*`]|\\(?=[^\w\s]|_)|</?\w++>")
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


def hide_spans(mask: str, spans: list[tuple[int, int]]) -> str:
    """Mask each span as a citation."""
    parts = []
    position = 0
    for start, end in sorted(spans):
        parts += [mask[position:start], CITE * (end - max(start, position))]
        position = end
    return "".join(parts) + mask[position:]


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


def mask_markup(text: str, start: int, known: Container[str], is_spaced: bool) -> MaskedText:
    """Mask `text`, at offset `start` of a report that lists the `known` labels and may write "dam [1]"."""
    masker = _Masker(text, start, known, is_spaced)
    return MaskedText(start, masker.mask(0, len(text)), masker.cites)


class _Masker:
    def __init__(self, text: str, offset: int, known: Container[str], is_spaced: bool) -> None:
        self.text, self.offset, self.known, self.is_spaced = text, offset, known, is_spaced
        self.cites: list[Cite] = []
        self._starts = _TOKEN_START if any(map(text.__contains__, _WORD_HINTS)) else _MARKUP_START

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
                return subscripts_at(self.text, token.start(), self.is_spaced) or self._marker(token)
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
                return "^".ljust(token.start("raised") - token.start(), STYLE)
            case "opaque":  # a product's private marker, usually copied without its source
                return self._cite(token.start(), len(source), labels=_OPAQUE_KEY.findall(source.casefold()))
            case "note":
                return self._note(token)
            case "card":
                return self._cite(token.start(), len(source), labels=[token["card_id"] or "grok"])
            case "hidden":
                return CITE * len(source)
            case "entity_name":
                return token["name"].rjust(token.end("name") - token.start(), STYLE).ljust(len(source), STYLE)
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
        if following and content.endswith("^") and following[1] in self.known:  # Copilot's [^1^][3]
            return self._cite(token.start(), following.end() - token.start(), labels=[following[1]])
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

    def _note(self, token: re.Match[str]) -> str:
        """Read Pandoc's footnote in place, which dangles if it leads nowhere. `x^[n]` and `^[a-z]` are none."""
        before, count = self._before(token), len(self.cites)
        self.mask(token.start() + 1, token.end())
        if self.cites[count:]:
            return CITE * len(token[0])
        is_note = before[-1:] not in " \"'(/" and not is_power(before)
        return self._cite(token.start(), len(token[0]), labels=["note"]) if is_note else "^"

    def _link(self, token: re.Match[str], group: str, url: str | None) -> str:
        text = token[group]
        labels = labels_in(re.sub(r"</?sup>|[\[\]\\]", "", text), self.known)
        if url is None and labels:  # a link to the reference list, or [1](an aside)
            is_aside = group == "text" and not (token["destination"] or "#").startswith("#")
            length = token.end(group) + 1 - token.start() if is_aside else len(token[0])
            return self._cite(token.start(), length, labels=labels)
        if url is not None and (labels or text.startswith("![") or _NAMES_NOTHING.fullmatch(text)):
            return self._cite(token.start(), len(token[0]), url=url)
        return self._around(token.start(), token.span(group), token.end(), url, [])

    def _around(self, start: int, text: tuple[int, int], end: int, url: str | None, labels: list[str]) -> str:
        """Mask a link and keep its text."""
        if url or labels:
            self.cites.append(
                Cite(self.offset + text[0], self.offset + end, url, tuple(labels), wraps_text=True)
            )
        inner = _LINK_MARKUP.sub(lambda markup: STYLE * len(markup[0]), self.text[text[0] : text[1]])
        return LINK_OPEN * (text[0] - start) + inner + LINK_CLOSE * (end - text[1])

    def _cite_tag(self, token: re.Match[str]) -> str:
        # Claude's index "2-4:6" means sentences 4 to 6 of document 2.
        ids = re.sub(r"-[\d:-]++", "", token["ids"]) if token["attribute"] == "index" else token["ids"]
        labels = labels_in(ids, self.known) or list(map(str.strip, ids.split(",")))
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
