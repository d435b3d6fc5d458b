"""A source that an agent must not use, such as the article that a task's rubric was written from."""

import re
from functools import cached_property

from leadline.agent.common.records import Record
from leadline.agent.common.text.terms import words
from leadline.eval.claims.urls import url_key

_SHORTEST_TITLE = 5  # words; a shorter title is also a topic, and blocks only a page of just that name
_SHORTEST_CUT_TITLE = 7
_CUT = re.compile(r"\.\.\.|…")
_TYPE_TAG = re.compile(r"^\s*[\[(](?:pdf|html|[\d.]+v?\d*)[\])]", re.IGNORECASE)


class BlockedSource(Record):
    title: str = ""
    urls: tuple[str, ...] = ()

    @cached_property
    def _addresses(self) -> list[tuple[str, set[str]]]:
        return list(map(_address, self.urls))

    def covers(self, url: str, title: str = "") -> bool:
        """Whether a page is the source: at one of its addresses or below one, or a copy under its title."""
        path, query = _address(url)
        return self.is_named_in(title) or any(
            re.match(rf"{re.escape(own)}(?:$|/|v\d+\b|\.pdf$)", path) and parameters <= query
            for own, parameters in self._addresses
        )

    def is_named_in(self, text: str) -> bool:
        """Search engines cut a long title short."""
        own, said = words(self.title), words(text)
        if len(own) < _SHORTEST_TITLE:
            return bool(own) and own == said
        start, *cut = _CUT.split(_TYPE_TAG.sub("", text))
        shown = words(start)[:-1]  # its last word may be cut too
        is_start = bool(cut) and len(shown) >= _SHORTEST_CUT_TITLE - 1 and own[: len(shown)] == shown
        return is_start or f" {' '.join(own)} " in f" {' '.join(said)} "


def _address(url: str) -> tuple[str, set[str]]:
    path, _, query = re.sub(r"^(?:https?://)?(?:www\.)?", "", url_key(url).lower()).partition("?")
    return path, set(filter(None, query.split("&")))
