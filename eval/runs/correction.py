"""Gets trusted labels for a run's random sample of claims: from a file, or from a stronger judge."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing
from pathlib import Path

import orjson

from leadline.agent.common.files.columns import plain_name
from leadline.agent.common.files.rows import Columns, InputRow, read_rows
from leadline.agent.errors import InputError, RunStopped
from leadline.agent.runtime.journal import Journal
from leadline.agent.runtime.session import Session
from leadline.agent.search.base import Page
from leadline.eval.claims.context import Context
from leadline.eval.claims.parser import Claim
from leadline.eval.config.settings import Settings
from leadline.eval.data.task import TaskSet
from leadline.eval.runs.batch import Batch
from leadline.eval.runs.calibration.labels import read_label
from leadline.eval.runs.run import Cell, Run
from leadline.eval.scoring.citations import check_claims
from leadline.eval.scoring.sample import ClaimSample, SampledClaim, judged_urls
from leadline.eval.scoring.sources import NoSource, Sources, find_stored_page, with_title
from leadline.eval.scoring.summary import add_correction
from leadline.eval.store.files import write_output
from leadline.eval.store.folder import RunFolder, lock_folder
from leadline.eval.store.records import BlindLabel, CheckedClaim, Result, SampleLabel, Summary

SAMPLE_SIZE = 100
_JOURNAL = "sample-journal.sqlite"  # apart, so that the run's own usage stays what it was
_COLUMNS = Columns({"id": (), "label": (), "idle": ()})


def open_sample(path: Path) -> ClaimSample:
    folder = RunFolder.open(path)
    if not (summary := folder.summary()) or summary.status != "finished":
        raise InputError(f"{path} is incomplete, so it has no sample yet. Finish it with `leadline resume`.")
    sample = ClaimSample(folder)
    if folder.info.kind == "imported" or not sample.order:
        raise InputError(f"{path} has no claim that its judge checked against a source, so none to label.")
    return sample


def describe_blind(sample: ClaimSample, wanted: Sequence[SampledClaim]) -> Iterator[dict[str, object]]:
    """What a labeller sees of each claim: its context and whole sources, and nothing that the judge said."""
    questions = {task.id: task.question for task in sample.folder.each_task()}
    for claim in sample.read_claims(wanted):
        pages = read_pages(sample.folder, claim)
        yield {
            "id": sample.identify(claim),
            "label": None,
            "idle": [],
            "claim": claim.text,
            "question": questions[claim.task_id],
            "heading": claim.heading,
            "before": claim.before,
            "urls": list(pages),
            "evidence": [with_title(page) if page else "" for page in pages.values()],
        }


def export_sample(sample: ClaimSample, size: int, to: Path) -> int:
    """Write those of the first `size` claims that have no label yet, and return how many they are."""
    sample.folder.check_shareable()
    if to.suffix != ".jsonl" or to.exists():  # it may hold someone's labels
        raise InputError(
            f"{to} {'exists' if to.exists() else 'is not a .jsonl file'}. Name a new .jsonl file."
        )
    given = sample.read_labels()
    wanted = [claim for claim in sample.order[:size] if claim.id not in given]
    if not wanted:
        raise InputError(
            f"The first {len(sample.order[:size]):,} claims have labels. Raise --sample for more."
        )
    write_output(to, b"".join(orjson.dumps(row) + b"\n" for row in describe_blind(sample, wanted)))
    return len(wanted)


def read_sample_labels(sample: ClaimSample, path: Path) -> list[SampleLabel]:
    """Read the labelled rows of an exported sample. Rows whose label is still empty are left out."""
    claims = {claim.id: claim for claim in sample.order}
    rows = [row for row in read_rows(path, _COLUMNS) if row.text("id") in claims]
    if not rows:
        raise InputError(
            f"No row of {path} has the id of a claim in this run's sample. Labels that were picked by hand "
            "are not a random sample, and cannot correct an estimate. Write the sample with --out FILE."
        )
    labels: dict[str, SampleLabel] = {}
    for row in (row for row in rows if row.text("label")):
        claim = claims[row.text("id")]
        label = _read_row(row, claim, path.name)
        if labels.setdefault(claim.id, label) != label:
            raise row.error("this claim came earlier with another label. Keep one of the two rows.")
    if not labels:
        raise InputError(f"No row of {path} has a label. Write supported, partial, unsupported or unclear.")
    return list(labels.values())


def label_claim(claim: SampledClaim, label: BlindLabel, idle: Collection[int], by: str) -> SampleLabel:
    """Count the correct citations by a person's label. `idle` are the sources that add nothing, from 1."""
    idle = set(idle if label == "supported" else ())
    if not idle < set(range(1, claim.judged + 1)):
        raise InputError(
            f"idle lists the sources that add nothing, by numbers from 1 to {claim.judged}. "
            "A supported claim needs at least one that is not idle."
        )
    correct = {"supported": claim.judged - len(idle), "unclear": None}.get(label, 0)
    return _record(claim, correct, by).model_copy(update={"label": label, "idle": tuple(sorted(idle))})


def _record(claim: SampledClaim, correct: int | None, by: str) -> SampleLabel:
    return SampleLabel(task_id=claim.key[0], repeat=claim.key[1], id=claim.id, correct=correct, by=by)


def apply_labels(sample: ClaimSample, labels: Iterable[SampleLabel]) -> Summary:
    """Store the labels with the run, and put the corrected estimate in its summary."""
    with lock_folder(sample.folder.path):
        sample.store_labels(labels)
        stored = sample.folder.summary()
        assert stored
        summary = add_correction(stored, sample)
        sample.folder.write_summary(summary)
    return summary


async def ask_judge(
    batch: Batch, sample: ClaimSample, size: int, settings: Settings
) -> tuple[list[SampleLabel], float | None]:
    """Label the first `size` claims by the rule that scores a run. Return the labels, and all spent on them."""
    folder, judge = sample.folder, settings.judge.built
    if judge.fingerprint == folder.info.fingerprints.get("judge"):
        raise InputError(
            f"{judge.name} is the run's own judge, and cannot correct itself. Name a stronger one."
        )
    batch.resources.enter_context(lock_folder(folder.path))
    run = Run(batch, Cell(settings), TaskSet("sample", ()), researches=False)
    journal = batch.resources.enter_context(closing(Journal(folder.path / _JOURNAL, write=True)))
    services = run.connect(journal)
    questions = {task.id: task.question for task in folder.each_task()}
    by = f"the judge {judge.name}"

    async def label(sampled: SampledClaim) -> SampleLabel:
        (claim,) = sample.read_claims([sampled])
        pages, session = read_pages(folder, claim), Session(services, sampled.id)

        async def look_up(url: str, _: Session) -> Page | NoSource:
            return pages[url] or NoSource("unscored", "The source's text is not stored with the run.")

        result = Result(task_id=claim.task_id, status="ok", sources_known=False)
        context = Context(heading=claim.heading, before=claim.before)
        parsed = Claim(claim.text, tuple(pages), (), False, claim.start, claim.end, context)
        sources = Sources(result, session, look_up)
        (checked,) = await check_claims(questions[claim.task_id], result, [parsed], sources, judge, session)
        if stopped := session.trace.interruption:
            raise RunStopped(f"{stopped} The judge's answers so far are kept; run the command again.")
        verdicts = [check.verdict for check in checked.citations]
        return _record(sampled, None if "unscored" in verdicts else verdicts.count("correct"), by)

    # A person's label stands. Another judge's is replaced, and this one's comes again from the journal.
    kept = {name for name, old in sample.read_labels().items() if not old.is_by_judge}
    wanted = [claim for claim in sample.order[:size] if claim.id not in kept]
    labels = await Session(services, "sample").each(label, wanted, services.parallel.calls)
    return labels, journal.sum_payments().usd


def _read_row(row: InputRow, claim: SampledClaim, by: str) -> SampleLabel:
    label: BlindLabel = "unclear" if plain_name(row.text("label")) == "unclear" else read_label(row)
    numbers = (number for cell in row.texts("idle") for number in cell.replace(",", " ").split())
    try:
        return label_claim(claim, label, [int(number) if number.isdecimal() else 0 for number in numbers], by)
    except InputError as error:
        raise row.error(str(error)) from None


def read_pages(folder: RunFolder, claim: CheckedClaim) -> dict[str, Page | None]:
    result = folder.results.of(claim.key)[-1]
    with folder.journal() as journal:
        return {url: find_stored_page(journal, result, url) for url in judged_urls(claim)}
