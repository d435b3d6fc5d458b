"""Run a judge over labelled claims or reports, and write down how it did."""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from io import BytesIO
from pathlib import Path

import orjson

from leadline.agent.common.records import digest
from leadline.agent.errors import InputError, TaskFailed
from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.services import Services
from leadline.agent.runtime.session import Session
from leadline.eval.claims.parser import parse_report
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import TaskSet
from leadline.eval.judges.base import Judge, JudgeFailure, Ruling, Submission, Verdict, context_of
from leadline.eval.judges.grading.by_words import grade_report
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.calibration.agreement import Calibration, measure_agreement
from leadline.eval.runs.calibration.labels import LabelledClaim, LabelledReport, read_labels
from leadline.eval.runs.calibration.plot import draw
from leadline.eval.runs.run import Cell, Run
from leadline.eval.store.files import replace_file, write_json

# For each judge, short hashes of the claims that its weights or threshold were fitted on.
FITTED_CLAIMS = Path(__file__).with_name("fitted_claims.json")
PLOT = "calibration.png"

Labelled = LabelledClaim | LabelledReport


class CalibrationReport(Calibration):
    labels: str
    judge: str
    fingerprint: str
    skipped: int  # claims in the file that have no evidence text or no label
    fitted_on: int  # claims that the judge was fitted on, which flatter it
    paid_tokens: int
    spent_usd: float | None
    out: Path


def claim_key(claim: str) -> str:
    return digest(claim.strip())[:8]


async def calibrate(
    path: Path, settings: Settings, out: Path, progress: Callable[[int, int], None] = lambda *_: None
) -> CalibrationReport:
    """Write the figures, every verdict and a plot to `out`. Model calls recorded there are reused."""
    labels, judge = read_labels(path), settings.judge.built
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"The folder {out} cannot be made: {error.strerror}. Choose another.") from None
    batch = Batch()
    async with batch.resources as resources:
        run = Run(batch, Cell(settings), TaskSet("labels", ()), researches=False)
        services = run.connect(
            resources.enter_context(closing(Journal(out / "calibration.sqlite", write=True)))
        )
        rulings = await _judge_all(labels.rows, judge, services, progress)
        paid = services.calls.journal.sum_payments()
    verdicts = (ruling.label if isinstance(ruling, Verdict) else None for ruling in rulings)
    seen = set(orjson.loads(FITTED_CLAIMS.read_bytes()).get(judge.name, ()))
    report = CalibrationReport(
        **dict(measure_agreement(zip((row.label for row in labels.rows), verdicts, strict=True))),
        labels=str(path),
        judge=judge.name,
        fingerprint=judge.fingerprint,
        skipped=labels.skipped,
        fitted_on=sum(claim_key(row.claim) in seen for row in labels.rows if isinstance(row, LabelledClaim)),
        paid_tokens=paid.tokens,
        spent_usd=paid.usd,
        out=out,
    )
    write_json(out / "calibration.json", report)
    replace_file(out / "calibration-verdicts.jsonl", _lines(labels.rows, rulings))
    image = BytesIO()
    name = path.name if path.name.isascii() else "the labels"  # the plot's font has no Chinese
    draw(report, f"The {judge.name} judge against {name}").savefig(image, format="png", dpi=150)
    replace_file(out / PLOT, [image.getvalue()])
    return report


async def _judge_all(
    rows: Sequence[Labelled], judge: Judge, services: Services, progress: Callable[[int, int], None]
) -> list[Ruling]:
    """Rows with the same question and text go to the judge together, as they do in a run."""
    batches: defaultdict[tuple[str, ...], list[int]] = defaultdict(list)
    for index, row in enumerate(rows):
        if isinstance(row, LabelledClaim):
            batches[context_of(row.claim).question, *row.evidence].append(index)
        else:
            batches[row.question, row.response].append(index)
    waiting = iter(batches.items())
    rulings: dict[int, Ruling] = {}

    async def work() -> None:
        for texts, indexes in waiting:
            try:
                found = await _judge(
                    [rows[index] for index in indexes], judge, Session(services, digest(texts))
                )
            except TaskFailed as error:
                found = [JudgeFailure(reason=str(error))] * len(indexes)
            rulings.update(zip(indexes, found, strict=True))
            progress(len(rulings), len(rows))

    # One worker's error does not cancel the others, whose calls are already paid for.
    workers = (work() for _ in range(services.parallel.calls))
    for outcome in await asyncio.gather(*workers, return_exceptions=True):
        if outcome:
            raise outcome
    return [rulings[index] for index in range(len(rows))]


async def _judge(rows: Sequence[Labelled], judge: Judge, session: Session) -> list[Ruling]:
    first = rows[0]
    if isinstance(first, LabelledClaim):
        return await judge.check(
            [row.claim for row in rows if isinstance(row, LabelledClaim)], first.evidence, session
        )
    submission = Submission(first.question, first.response, parse_report(first.response))
    criteria = [row.criterion for row in rows if isinstance(row, LabelledReport)]
    return await grade_report(judge, submission, criteria, session)


def _lines(rows: Sequence[Labelled], rulings: Sequence[Ruling]) -> Iterator[bytes]:
    for row, ruling in zip(rows, rulings, strict=True):
        found = ruling.model_dump()
        verdict = found.pop("label", "unscored")
        about = (
            {"claim": row.claim}
            if isinstance(row, LabelledClaim)
            else {"question": row.question, **dict(row.criterion)}
        )
        line = {"where": row.where, **about, "label": row.label, "verdict": verdict, **found}
        yield orjson.dumps(line, option=orjson.OPT_APPEND_NEWLINE)
