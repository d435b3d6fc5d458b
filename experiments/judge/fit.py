"""Fit the local judge's weights, and measure it by nested cross-validation.

    python -m leadline.experiments.judge.fit DATA [--outputs FILE]

DATA holds support/{wice,expertqa,citecheck}-dev.jsonl and the corpora under tasks/. It needs scikit-learn.
"""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import orjson
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold

from leadline.agent.common.records import digest
from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentence_index import evidence_of
from leadline.agent.inference.classifiers import Entails
from leadline.eval.judges.base import Agreement, Label
from leadline.eval.judges.local import FITTED, MODELS, Fitted, decide, unreadable
from leadline.eval.judges.signals import Reading, read
from leadline.eval.runs.calibration.agreement import measure_agreement
from leadline.eval.runs.calibration.labels import read_labels
from leadline.eval.runs.calibration.measure import FITTED_CLAIMS, claim_key
from leadline.experiments.judge.edits import edits
from leadline.experiments.judge.remembered import parse_arguments, remembered

SETS = {"en": ("WiCE", "ExpertQA"), "zh": ("CiteCheck",)}
SIGNALS = {
    "en": ("overlap", "entailment", "wording", "stray_name"),
    "zh": ("overlap", "entailment", "wording", "likeness", "length"),
}
EDITS = "edits"
EDIT_WEIGHT = 0.2  # against 1 for each set that people labelled
PENALTIES = (1, 10, 100)  # scikit-learn's C
REPEATS = 5


@dataclass(frozen=True)
class Example:
    origin: str
    group: str  # claims on the same evidence stay in one fold
    claim: str
    label: Label
    reading: Reading | None  # None where the judge gives no verdict


def examples(data: Path, language: str, entails: Entails) -> list[Example]:
    rows = [
        (name, row.claim, row.evidence, row.label)
        for name in SETS[language]
        for row in read_labels(data / "support" / f"{name.lower()}-dev.jsonl").rows
    ]
    rows += [
        (EDITS, edit.claim, (edit.source.page,), "supported" if edit.true else "unsupported")
        for edit in edits(data, language, held_out=False)
    ]
    found = []
    for origin, claim, sources, label in rows:
        text, evidence = strip_markup(claim), evidence_of(sources)
        reading = None if unreadable(text, evidence) else read(text, evidence, entails)
        found.append(Example(origin, digest(sources), claim, label, reading))
    return found


def fit(rows: list[Example], names: tuple[str, ...], penalty: float) -> dict[str, float]:
    """Each class of each set weighs the same. Claims that a rule decides do not reach the weights."""
    sizes = Counter((row.origin, row.label == "supported") for row in rows)
    rows = [row for row in rows if row.reading and row.reading.signals]
    truth = [row.label == "supported" for row in rows]
    weights = [
        100 * (EDIT_WEIGHT if row.origin == EDITS else 1) / sizes[row.origin, true]
        for row, true in zip(rows, truth, strict=True)
    ]
    signals = [[row.reading.signals[name] for name in names] for row in rows]
    model = LogisticRegression(C=penalty).fit(signals, truth, weights)
    return dict(
        zip(("bias", *names), np.append(model.intercept_, model.coef_).round(3).tolist(), strict=True)
    )


def cross_validated(rows, train, folds, seed):
    """Return each row with its verdict from weights that `train` fitted without it."""
    judged = []
    for seen, unseen in GroupKFold(folds, shuffle=True, random_state=seed).split(
        rows, groups=[r.group for r in rows]
    ):
        weights = train([rows[index] for index in seen])
        judged += [
            (row := rows[index], row.reading and decide(row.reading, weights).label) for index in unseen
        ]
    return judged


def tuned(rows: list[Example], names: tuple[str, ...]) -> dict[str, float]:
    """Choose the penalty in an inner cross-validation, by mean accuracy over the classes of each set."""

    def accuracy(penalty: float) -> float:
        right = {}
        for row, verdict in cross_validated(rows, lambda seen: fit(seen, names, penalty), 3, 0):
            true = row.label == "supported"
            if verdict and row.origin != EDITS:
                right.setdefault((row.origin, true), []).append((verdict == "supported") == true)
        return np.mean([np.mean(marks) for marks in right.values()])

    return fit(rows, names, max(PENALTIES, key=accuracy))


def measure(rows: list[Example], language: str) -> list[Agreement]:
    runs = [
        cross_validated(rows, lambda seen: tuned(seen, SIGNALS[language]), 5, seed) for seed in range(REPEATS)
    ]
    agreements = []
    for name in SETS[language]:
        found = [
            measure_agreement((row.label, verdict) for row, verdict in run if row.origin == name)
            for run in runs
        ]
        median = sorted(found, key=lambda run: run.balanced_accuracy)[REPEATS // 2]
        print(name, median.model_dump_json(exclude={"confusion"}))
        rates = {rate: round(getattr(median, rate), 3) for rate in ("sensitivity", "specificity")}
        agreements.append(Agreement(labels=name, **rates))
    return agreements


def main() -> None:
    arguments = parse_arguments(__doc__)
    weights, agreement, claims = {}, [], set()
    for language, model in MODELS.items():
        rows = examples(arguments.data, language, remembered(model, arguments.outputs))
        agreement += measure(rows, language)
        weights[language] = tuned(rows, SIGNALS[language])
        claims |= {claim_key(row.claim) for row in rows if row.origin != EDITS}
    FITTED.write_text(Fitted(weights=weights, agreement=agreement).model_dump_json(indent=2) + "\n")
    FITTED_CLAIMS.write_bytes(orjson.dumps(sorted(claims), option=orjson.OPT_APPEND_NEWLINE))


if __name__ == "__main__":
    main()
