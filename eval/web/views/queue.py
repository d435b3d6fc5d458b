"""The labelling queue: a run's random sample, one claim at a time, with nothing of what the judge said."""

import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

from leadline.agent.common.text.sentence_index import evidence_of
from leadline.agent.common.text.terms import terms
from leadline.agent.search.base import Page
from leadline.eval.judges.spans import SourceText
from leadline.eval.runs.correction import SAMPLE_SIZE, open_sample, read_pages
from leadline.eval.scoring.sample import FEWEST_LABELS, ClaimSample
from leadline.eval.scoring.sources import with_title
from leadline.eval.store.folder import CLAIMS, INFO
from leadline.eval.store.records import Estimate
from leadline.eval.web.highlight import Piece, highlight
from leadline.eval.web.rendering import View
from leadline.eval.web.run_index import IndexedRun, NotFound, Stamp, stamp
from leadline.eval.web.views.audit import Attempt

_SIZES = (50, SAMPLE_SIZE, 200, 400)
_MATCHES = 4  # sentences marked in a source
_CONTEXT = 300  # characters on each side of one
_MOST_POINTS = 40  # of the chart


@dataclass(frozen=True)
class BlindSource:
    url: str
    page: Page | None
    excerpt: list[Piece]
    whole: list[Piece]


def sample_of(run: IndexedRun) -> ClaimSample:
    return _open_sample(run.folder.path, run.status, stamp(run.folder.path, INFO, CLAIMS))


@lru_cache(maxsize=4)
def _open_sample(path: Path, _status: str, _: Stamp) -> ClaimSample:
    return open_sample(path)


def frame(run: IndexedRun, size: int) -> View:
    sample = sample_of(run)
    size, most = _choose_size(sample, size), len(sample.order)
    sizes = sorted({size, *(min(each, most) for each in _SIZES)})
    return View(
        "queue", f"Labelling {run.info.name}", {"run": run, "size": size, "sizes": sizes, "most": most}
    )


def blind_claim(run: IndexedRun, place: int) -> View:
    """`place` counts from 1."""
    sample = sample_of(run)
    if not 1 <= place <= len(sample.order):
        raise NotFound(f"This run's sample has no claim {place}.")
    sampled = sample.order[place - 1]
    (claim,) = sample.read_claims([sampled])
    values = {
        "id": sampled.id,
        "task": Attempt(run, *sampled.key).task,
        "text": claim.text,
        "heading": claim.heading,
        "before": claim.before,
        "sources": [_mark_matches(claim.text, *each) for each in read_pages(run.folder, claim).items()],
        "given": sample.read_labels().get(sampled.id),
    }
    return View("queue_claim", values=values)


def progress(run: IndexedRun, size: int) -> View:
    """The corrected estimate, and what it was as the labels came in."""
    sample = sample_of(run)
    labels, size = sample.read_usable_labels(), _choose_size(sample, size)
    counts = [*range(FEWEST_LABELS, len(labels), len(labels) // _MOST_POINTS + 1), len(labels)]
    found = [each for count in counts if (each := sample.estimate(labels[:count]))]
    history = [estimate for estimate, _ in found if estimate.low is not None]
    assert run.summary
    judged = run.summary.metrics["citation_accuracy"]
    values = {
        "run": run,
        "count": len(labels),
        "size": size,
        "most": len(sample.order),
        "fewest": min(FEWEST_LABELS, len(sample.order)),
        "judged": judged,
        "corrected": found[-1][0] if found else None,
        "correction": found[-1][1] if found else None,
        "history": history,
        "scale": _choose_scale([judged, *history]),
    }
    return View("queue_progress", values=values)


def _choose_size(sample: ClaimSample, asked: int) -> int:
    begun = SAMPLE_SIZE * max(math.ceil(len(sample.read_usable_labels()) / SAMPLE_SIZE), 1)
    return min(max(asked, FEWEST_LABELS) if asked else begun, len(sample.order))


def _mark_matches(claim: str, url: str, page: Page | None) -> BlindSource:
    """Mark the sentences that share the claim's words. The judge's own passage would hint at its verdict."""
    if page is None:
        return BlindSource(url, None, [], [])
    text = SourceText(with_title(page))
    index = evidence_of([text.text])
    matches = sorted(index.cover(set(terms(claim)), _MATCHES))
    spans = text.locate("\n".join(index.sentences[at] for at in matches))
    return BlindSource(url, page, highlight(text, spans, _CONTEXT), highlight(text, spans))


def _choose_scale(estimates: list[Estimate]) -> tuple[float, float]:
    """Return the whole tenths that hold every interval."""
    ends = [end for each in estimates for end in (each.low, each.value, each.high) if end is not None]
    low = min(math.floor(10 * min(ends, default=0)), 9)
    return low / 10, max(math.ceil(10 * max(ends, default=1)), low + 1) / 10
