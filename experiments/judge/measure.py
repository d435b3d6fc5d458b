"""Measures a judge on claims that it was not fitted on, for the tables of docs/judges.md.

python -m leadline.experiments.judge.measure DATA OUT [SET ...] [--judge lexical]

The same OUT again reuses its verdicts.
"""

import argparse
import asyncio
import subprocess
import sys
import time
from pathlib import Path

import orjson

from leadline.eval.cli.overrides import build_settings
from leadline.eval.runs.calibration.agreement import Calibration, measure_agreement
from leadline.eval.runs.calibration.measure import calibrate
from leadline.experiments.judge.examples import (
    CLAIMS,
    balance,
    read_pages,
    read_public,
    read_rows,
    read_written,
)

PUBLIC = ("gensearch", "hagrid", "factcheck", "summedits", "wice", "expertqa", "citecheck")
REPORTS = {"reports-en": "en", "reports-zh": "zh"}
OWN = "heldout-own"
SIZE = 160  # claims of each public set, as near half true as there are


def measure_reports(data: Path, out: Path, language: str, judge: str) -> Calibration:
    """Whole reports go through `leadline score`. All claims of a report are true, or all are false."""
    rows = [row for row in read_rows(CLAIMS / "heldout-reports.jsonl") if row["language"] == language]
    path = out.with_suffix(".jsonl")
    reports = (
        {key: row[key] for key in ("id", "prompt", "article")}
        | {"sources": {url: read_pages(data, row["corpus"])[url] for url in row["urls"]}}
        for row in rows
    )
    path.write_bytes(b"\n".join(map(orjson.dumps, reports)))
    start = ["score", path, f"judge={judge}", f"out={out}", "tracking.enabled=false"]
    leadline = Path(sys.executable).with_name("leadline")
    subprocess.run([leadline, *(["resume", out] if out.exists() else start)], check=True, capture_output=True)
    labels = {row["id"]: row["label"] for row in rows}
    return measure_agreement(
        (labels[claim["task_id"]], None if claim["verdict"] == "unscored" else claim["verdict"])
        for claim in read_rows(out / "claims.jsonl")
        if claim["urls"]
    )


def measure_claims(data: Path, out: Path, name: str, judge: str) -> Calibration:
    examples = (
        read_written(data, name) if name == OWN else balance(read_public(data, name, reported=True), SIZE)
    )
    rows = (
        {"claim": each.claim, "evidence": each.sources, "label": each.true}
        | {key: getattr(each.context, key) for key in ("question", "heading", "before")}
        for each in examples
    )
    (path := out.with_suffix(".jsonl")).write_bytes(b"\n".join(map(orjson.dumps, rows)))
    return asyncio.run(calibrate(path, build_settings([f"judge={judge}"]), out))


def describe(found: Calibration) -> str:
    figures = (
        "{} {:.3f} ({:.3f} to {:.3f})".format(name, getattr(found, name), *interval)
        for name, interval in found.intervals.items()
        if interval
    )
    return f"{found.n} judged, {found.unscored} unscored; {', '.join(figures)}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("sets", nargs="*", default=[*REPORTS, OWN, *PUBLIC])
    parser.add_argument("--judge", default="local")
    given = parser.parse_intermixed_args()
    given.out.mkdir(parents=True, exist_ok=True)
    for name in given.sets:
        out, started = given.out / f"{given.judge}-{name}", time.process_time()
        if name in REPORTS:
            print(name, describe(measure_reports(given.data, out, REPORTS[name], given.judge)), flush=True)
        else:
            found = measure_claims(given.data, out, name, given.judge)
            cost = (time.process_time() - started) / found.n
            print(name, describe(found), f"{cost:.2f} CPU s a claim", flush=True)


if __name__ == "__main__":
    main()
