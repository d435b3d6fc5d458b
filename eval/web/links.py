"""Where each view lives: at a URL of the app, or at an anchor of a saved file."""

from collections.abc import Collection, Mapping
from urllib.parse import quote, urlencode

from leadline.agent.common.records import digest


class Links:
    is_saved = False

    def run(self, key: str, tab: str = "", **query: object) -> str:
        return self.to(f"/runs/{quote(key)}/{tab}".rstrip("/"), query)

    def task(self, key: str, view: str, task_id: str, repeat: int = 0, **query: object) -> str:
        return self.run(key, view, task=task_id, repeat=repeat, **query)

    def sweep(self, key: str, part: str = "") -> str:
        return self.to(f"/sweeps/{quote(key)}/{part}".rstrip("/"), {})

    def to(self, path: str, query: Mapping[str, object]) -> str:
        given = {name: value for name, value in query.items() if value}
        return f"{path}?{urlencode(given)}" if given else path


class SavedLinks(Links):
    """A view that the file does not hold has no link."""

    is_saved = True

    def __init__(self, held: Collection[str]) -> None:
        self._held = held

    def to(self, path: str, query: Mapping[str, object]) -> str:
        url = super().to(path, query)
        return f"#{anchor(url)}" if url in self._held else ""


def anchor(url: str) -> str:
    return f"view-{digest(url)[:12]}"
