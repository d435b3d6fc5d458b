"""Recognises a key or password by its name, its shape, or its place in a command, header or URL."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Literal

_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_SECRET_WORD = re.compile(
    r".*(?:(?:api|access|secret|private)key|token|secret|password|passwd|passphrase)"
    r"|key|pwd|pw|pass|pat|auth|authorization|bearer|credentials?|cookie|signature|sig|webhook"
    r"|keys|apikeys|tokens|secrets|passwords"
)
_HAS_OTHER_USES = re.compile(r"key|keys|tokens|pass|pat|pwd|pw|auth|sig|signature|credentials|webhook")
_QUALIFIES_A_KEY = re.compile(r"api|access|secret|private|subscription|licen[cs]e|x")
# `sort_key` and `api_key_env` are no secrets.
_ORDINARY_BEFORE = re.compile(
    r"sort|cache|primary|foreign|partition|group|index|column|public|json|output|input|answer"
    r"|eos|bos|pad|unk|sep|stop|end|max|min|no"
)
_ORDINARY_AFTER = re.compile(
    r"env|var|file|path|dir|name|id|sock|type|mode|method|model|field|header|points?|error|user|username"
    r"|host|domain|endpoint|provider|encoding|limit|budget|count|url|uri"
)

_URL_PASSWORD = re.compile(r"://[^/\s:@]{0,200}:([^/\s]{1,500})(?=@)")
_URL_PARAMETER = re.compile(
    r"[?&][\w-]{0,40}(?:key|token|secret|password|passwd|authorization|auth|signature|sig|cookie)=([^&\s\"']+)",
    re.IGNORECASE,
)
_AFTER_A_MARK = re.compile(r"\b[Bb]earer +([\w.~+/=-]{8,})|://([\w.~-]{16,})@")
_ISSUED = re.compile(  # the prefixes that providers give their keys
    r"(?<![A-Za-z\d])(?:(?:sk|rk|gsk|tvly|xai|pplx|hf|gh[opsu]|github_pat|glpat|xox[abp]|lsv2|nvapi)[-_]"
    r"(?=[\w-]{0,60}?(?=[a-z]{0,20}[A-Z\d])[A-Za-z\d]{10})[\w-]{14,}"
    r"|AIza[\w-]{30,}|A[KS]IA[A-Z\d]{16}|eyJ[\w-]{10,}\.[\w-]{10,}\.[\w-]{10,})"
)
_LOGIN = re.compile(r"""(?<![\w-])(?:-u|--user|--auth)['"]?[ =,]+['"]?[\w.@-]+:(?!//)([^\s'",\]]+)""")
_RANDOM_ARGUMENT = re.compile(
    r"""(?<![^\s'",\[=])((?=\w*[a-z])(?=\w*[A-Z])(?=\w*\d)[A-Za-z\d]{24,}|[a-f\d]{32})(?![^\s'",\]])"""
)
_NAME = re.compile(
    r"""(?<![\w-])(?:(?P<flag>--?[A-Za-z][\w-]{0,60})(?:=|['"]?, ?|['"]?\s+)"""
    r"""|(?P<name>[A-Za-z_][\w-]{0,60})(?:\\?['"])?(?P<mark> ?= ?|: ?))"""
)
_SCHEME = r"(?:(?:Bearer|Basic|Token|bearer) +)?"
_QUOTED_VALUE = re.compile(rf"""\\?(['"]){_SCHEME}(?P<value>(?:(?!\\?\1).){{1,4000}})\\?\1""")
_VALUE = re.compile(rf"""{_SCHEME}(?P<value>[^\s'"]{{1,4000}})""")
_VALUE_IN_A_LIST = re.compile(rf"""{_SCHEME}(?P<value>[^\s'",;&)\]}}]{{1,4000}})""")
_NO_SECRET = re.compile(
    r"\W*|[-$<{\[].*|(?:~|\.{0,2})/[\w.-]+(?:/[\w.-]+)*|\w+://.*|(?i:true|false|null|none)"
)

Naming = Literal["secret", "perhaps", "ordinary"]


@lru_cache(maxsize=4096)
def classify_name(name: str) -> Naming:
    """Say what a variable, setting, flag or header of this name holds."""
    words = [word.lower() for word in _WORD.findall(name.rpartition(".")[2])]
    places = [place for place, word in enumerate(words) if _SECRET_WORD.fullmatch(word)]
    if not places:
        return "ordinary"
    before, word, after = words[: places[-1]], words[places[-1]], words[places[-1] + 1 :]
    if (before and _ORDINARY_BEFORE.fullmatch(before[-1])) or (
        after and _ORDINARY_AFTER.fullmatch(after[-1])
    ):
        return "ordinary"
    is_qualified = word in ("key", "keys") and any(map(_QUALIFIES_A_KEY.fullmatch, before))
    return "perhaps" if after or (_HAS_OTHER_USES.fullmatch(word) and not is_qualified) else "secret"


def is_distinctive(value: str) -> bool:
    """Whether striking it from reports would spare ordinary words, such as the password `postgres`."""
    return len(value) >= (12 if re.fullmatch(r"[A-Za-z_ -]+|[\d.]+", value) else 8)


def looks_random(value: str) -> bool:
    has_digits_and_letters = re.search(r"\d", value) and re.search("[A-Za-z]", value)
    return len(value) >= (10 if has_digits_and_letters else 20) and " " not in value


def holds_secret(name: str, value: str) -> bool:
    naming = classify_name(name)
    if naming == "ordinary" or not value:
        return False
    return naming == "secret" or (looks_random(value) and not _NO_SECRET.fullmatch(value))


def find_secrets(text: str, setting: str = "") -> Iterator[tuple[int, int]]:
    """Yield where secrets stand in a setting's value, or else in a message, whose prose needs more proof."""
    for pattern in (
        _URL_PASSWORD,
        _URL_PARAMETER,
        *([_LOGIN, _RANDOM_ARGUMENT] if setting == "command" else []),
    ):
        yield from (match.span(1) for match in pattern.finditer(text))
    yield from (match.span() for match in _ISSUED.finditer(text))
    for match in _AFTER_A_MARK.finditer(text):
        if looks_random(match[1] or match[2]):
            yield match.span(1 if match[1] else 2)
    for match in _NAME.finditer(text):
        name = match["flag"] or match["name"]
        if (naming := classify_name(name)) == "ordinary":
            continue
        is_word = (
            setting and text[0] not in "[{" and match["mark"] != ":" and text[match.start() - 1] not in "?&"
        )
        found = _QUOTED_VALUE.match(text, match.end()) or (_VALUE if is_word else _VALUE_IN_A_LIST).match(
            text, match.end()
        )
        if not found or _NO_SECRET.fullmatch(value := found["value"]):
            continue
        is_prose = not setting or (match["mark"] == ": " and setting != "command")
        if (naming == "secret" and not is_prose) or (
            looks_random(value) and (setting or _is_long(naming, value))
        ):
            yield found.span("value")


def _is_long(naming: Naming, value: str) -> bool:
    """In "Unknown key: gpt-4o-mini" nothing is secret."""
    return naming == "secret" or bool(re.search(r"(?=[A-Za-z]{0,40}\d)[A-Za-z\d]{16}", value))
