"""Time the claim parser on 100 long reports, taken in turn from a folder of JSONL and Markdown files.

Usage: python experiments/claims/speed.py PATH/TO/reports
"""

import argparse
import json
import time
from itertools import cycle, islice
from pathlib import Path

from leadline.eval.claims.parser import parse_report

LONG_CHARS = 20_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder
    texts = [path.read_text(encoding="utf-8") for path in sorted(folder.rglob("*.md"))]
    for path in sorted(folder.rglob("*.jsonl")):
        rows = map(json.loads, filter(None, path.read_text(encoding="utf-8").split("\n")))
        texts += [row["article"] for row in rows if "article" in row]
    reports = list(islice(cycle(text for text in texts if len(text) >= LONG_CHARS), 100))
    start = time.process_time()
    claims = sum(len(parse_report(report).claims) for report in reports)
    seconds = time.process_time() - start
    size = sum(map(len, reports))
    print(f"{len(reports)} reports, {size:,} characters, {claims:,} claims: {seconds:.2f} s of CPU")


if __name__ == "__main__":
    main()
