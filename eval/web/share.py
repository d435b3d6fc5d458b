"""A run's or sweep's read-only views as one HTML file that asks for nothing from anywhere."""

import base64
import hashlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from markupsafe import Markup

from leadline.agent.common.secrets import redact
from leadline.eval.store.records import Key
from leadline.eval.store.sweep import read_sweep
from leadline.eval.web.links import Links, SavedLinks, anchor
from leadline.eval.web.rendering import STATIC, View, render
from leadline.eval.web.run_index import IndexedRun, RunIndex
from leadline.eval.web.task_index import entries
from leadline.eval.web.views import comparisons, runs
from leadline.eval.web.views.audit import Attempt, audit
from leadline.eval.web.views.listing import Query
from leadline.eval.web.views.trace import trace

MOST_REPORTS = 100  # in one file, so that it can still be mailed
_LEAST_REPORTS = 3  # of one cell
_MOST_ROWS = 1_000

SavedPages = dict[str, Callable[[], View]]


def saved_html(path: Path) -> Iterator[bytes]:
    """Yield the file's opening, then each view, then its end."""
    # Links name the cells' folders, which release 0.1.0 may have named after a key.
    return (redact(part.decode()).encode() for part in _render_parts(path))


def _render_parts(path: Path) -> Iterator[bytes]:
    run_index, urls = RunIndex(path), Links()
    pages: SavedPages = {}
    links, key = SavedLinks(pages), run_index.key_of(run_index.root)
    if read_sweep(path):
        sweep = run_index.sweep(key)
        (cells, problems), title = run_index.cells(sweep), sweep.info.name
        findings = render(comparisons.sweep_findings(sweep, cells, problems), links)
        pages[urls.sweep(key)] = partial(comparisons.sweep_page, sweep, cells, problems, findings)
    else:
        cells = [run_index.run(key)]
        title = cells[0].info.name
    for cell in cells:
        cell.folder.check_shareable()
        plots = render(comparisons.run_plots(cell), links) if cell.sweep is None else ""
        pages |= _pages_of(cell, plots, max(MOST_REPORTS // len(cells), _LEAST_REPORTS))

    style = "\n".join(file.read_text("utf-8") for file in sorted(STATIC.glob("*.css")))
    script = "\n".join((STATIC / name).read_text("utf-8") for name in ("app.js", "audit.js"))
    policy = (
        f"default-src 'none'; style-src {_csp_hash(style)}; script-src {_csp_hash(script)}; img-src data:"
    )
    values = {"style": Markup(style), "script": Markup(script), "policy": f"{policy}; base-uri 'none'"}
    yield render(View("saved", title, values | {"home": anchor(next(iter(pages)))}), links).encode()
    for url, view in pages.items():
        yield (
            Markup('<div class="view" id="{}">{}</div>\n').format(anchor(url), render(view(), links)).encode()
        )
    yield b"</main></body></html>\n"


def _pages_of(run: IndexedRun, plots: str, reports: int) -> SavedPages:
    urls = Links()
    pages: SavedPages = {
        urls.run(run.key): partial(runs.overview, run, Query(), _MOST_ROWS),
        urls.run(run.key, "metrics"): partial(runs.metrics_page, run, plots),
    }

    def report(key: Key) -> View:
        return audit(Attempt(run, *key))

    def steps(key: Key) -> View:
        return trace(Attempt(run, *key), with_prompts=True)

    for key in (entry[:2] for entry in entries(run)[:reports]):
        pages[urls.task(run.key, "report", *key)] = partial(report, key)
        pages[urls.task(run.key, "trace", *key)] = partial(steps, key)
    return pages


def _csp_hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"
