"""One CSV row for each task and repeat, with no cell that a spreadsheet would take for a formula."""

import codecs
import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence

from leadline.eval.scoring.catalogue import in_order
from leadline.eval.store.folder import RunFolder
from leadline.eval.store.records import Score

_LEADING = ("run", "task_id", "repeat", "status", "stop", "error", "failure", "tags", "question")
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


def csv_lines(runs: Sequence[RunFolder]) -> Iterator[bytes]:
    names = in_order({name for run in runs for score in run.scores for name in score.metrics})
    yield codecs.BOM_UTF8 + _line([*_LEADING, *names, "unscored", "report"])  # Excel needs the mark
    for run in runs:
        tasks = {task.id: task for task in run.tasks()}
        scores = iter(run.scores)
        score = next(scores, None)
        for result in run.results:
            # A finished run's files are in the same order, so only an unfinished one needs a search.
            own: Score | None
            if score and score.key == result.key:
                own, score = score, next(scores, None)
            else:
                own = next(iter(run.scores.of(result.key)), None)
            task = tasks[result.task_id]
            tallies = own.metrics.items() if own else ()
            yield _line(
                [
                    *(run.info.name, task.id, result.repeat, result.status, result.stop, result.error),
                    own.failure.type if own and own.failure else None,
                    "|".join(task.tags),
                    task.question,
                    *(own.value(name) if own else None for name in names),
                    "|".join(f"{name} {tally.unscored}" for name, tally in tallies if tally.unscored),
                    result.report,
                ]
            )


def _line(cells: Iterable[object]) -> bytes:
    line = io.StringIO()
    # Text is always quoted, so that a spreadsheet that splits at semicolons finds no new cell in it.
    csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(map(_escape_formula, cells))
    return line.getvalue().encode()


def _escape_formula(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    text = _CONTROL.sub("", cell)
    return f"'{text}" if _FORMULA.match(text) else text
