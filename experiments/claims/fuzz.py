"""Fuzz the claim parser for crashes, broken offsets and time that grows faster than the input.

Usage: python experiments/claims/fuzz.py [--seconds 600] [--seed 0]
"""

import argparse
import gc
import random
import time

from leadline.eval.claims.parser import parse_report
from leadline.eval.claims.urls import url_key

FRAGMENTS = (
    "\n\n¦\n- ¦\n1. ¦\n> ¦\n    ¦\n# ¦\n```\n¦\n---\n¦\n|---|---|\n¦| a | b |¦. ¦\n[1] ¦\n<table>¦"
    "[1]¦[2-9]¦[^a]¦[^a]: ¦[a]¦[a](¦](¦(<¦>)¦[[¦]]¦![¦\\[¦\\(¦**¦$$¦&amp;¦&#1;¦&#x4;¦"
    "https://a.org/b¦http://¦www.¦doi:10.1/¦%E4¦[a b](https://a.org)¦[a.](b.c)¦"
    '<sup>¦</sup>¦<a href="¦">¦</a>¦<qwen:cite id="id_1">¦(cite index="1">¦</cite>¦<!--¦'
    "<tr>¦<td>¦</td>¦</table>¦<br>¦<code>¦<b ¦"
    "\n## References\n¦\nSources:¦Source: ¦参考文献¦(Lee, 2020)¦Lee (2020). ¦(1)¦word.1 ¦"
    'citeturn0search1¦turn1view2¦navlist¦entity["a","b"]¦image_group{¦<grok:render>¦[@a¦\\cite{¦<span hidden>¦'
    '<a id="a"></a>¦rows[1]¦Lee, A. (2020). ¦Lee ¦; ¦2020¦\n\n## Pages\n¦\nURL: ¦am 3. ¦z. B. ¦।¦\u200b¦'
    "It is old¦ and ¦The sources ¦I could not find ¦no ¦未找到¦资料¦Dr. ¦A. ¦1,¦00"
)
PIECES = [
    *"[]()<>{}*_`~$\\|#!.,;:?^-=&\"' \t\n\r\x00\x01\x04\u00a0\u2028\ud800\ue200\ue201",
    *"。，！（）【】［］“”《》¹²①İ٣中a1",
    *FRAGMENTS.split("¦"),
]
ENDINGS = ["", "\n\n## References\n\n[1] https://a.org\n[2] https://b.org\n"]
SMALL, GROWTH = 4_000, 8


def check(markdown: str) -> None:
    report = parse_report(markdown)
    position = 0
    for claim in report.claims:
        assert position <= claim.start < claim.end <= len(markdown), claim
        assert claim.text.strip() and not set(claim.text) & set("\x00\x01\x02\x03\x04"), claim
        assert all(isinstance(url_key(url), str) and url for url in claim.urls), claim
        position = claim.start
    assert len(report.cleaned) <= len(markdown)


def cpu_seconds(markdown: str) -> float:
    gc.collect(0)
    start = time.process_time()
    parse_report(markdown)
    return time.process_time() - start


def grows_too_fast(prefix: str, unit: str, suffix: str) -> bool:
    """Linear time grows by GROWTH and quadratic by its square. A suspect is tried again, larger."""
    for size in (SMALL, SMALL * 4):
        small, large = (cpu_seconds(prefix + unit * (n // len(unit)) + suffix) for n in (size, size * GROWTH))
        if large < 0.02 or large < small * GROWTH * 2.5:
            return False
    return True


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    rng = random.Random(args.seed)

    def text(least: int, most: int) -> str:
        return "".join(rng.choices(PIECES, k=rng.randint(least, most)))

    reports = patterns = faults = 0
    deadline = time.monotonic() + args.seconds
    while time.monotonic() < deadline:
        for _ in range(50):
            markdown = text(1, 60) + rng.choice(ENDINGS)
            reports += 1
            try:
                check(markdown)
            except Exception as error:
                faults += 1
                print(f"failed: {error!a} on {markdown!a}", flush=True)
        pattern = text(0, 2), text(1, 3), text(0, 2) + rng.choice(ENDINGS)
        patterns += 1
        if grows_too_fast(*pattern):
            faults += 1
            print(f"not linear: {pattern!a}", flush=True)
    print(f"{reports} reports, {patterns} patterns, {faults} faults, {time.process_time():.0f} s of CPU")
    return int(faults > 0)


if __name__ == "__main__":
    raise SystemExit(main())
