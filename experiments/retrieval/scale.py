"""The time to index and search 100,000 passages of made-up words, whose frequencies follow Zipf's law.

Usage: python experiments/retrieval/scale.py [PASSAGES_PER_PAGE]
"""

import asyncio
import json
import os
import random
import resource
import string
import sys
import tempfile
import time
from itertools import accumulate
from pathlib import Path

from leadline.agent.search.corpus import CorpusSearch

PASSAGES = 100_000
VOCABULARY = 200_000
QUERIES = 200

draw = random.Random(0)
words = ["".join(draw.choices(string.ascii_lowercase, k=draw.randint(3, 7))) for _ in range(VOCABULARY)]
weights = list(accumulate(1 / rank for rank in range(1, VOCABULARY + 1)))


def sentence(length):
    return " ".join(draw.choices(words, cum_weights=weights, k=length)).capitalize() + "."


async def measure(folder, per_page):
    with (folder / "corpus.jsonl").open("w") as file:
        for number in range(PASSAGES // per_page):
            text = " ".join(sentence(20) for _ in range(5 * per_page))
            print(json.dumps({"url": f"page-{number}", "title": sentence(4), "text": text}), file=file)
    os.environ["LEADLINE_CACHE"] = str(folder / "cache")
    cpu, wall = time.process_time(), time.perf_counter()
    search = CorpusSearch(path=str(folder)).open(None)
    print(f"index: {time.process_time() - cpu:.1f} s of CPU, {time.perf_counter() - wall:.1f} s on the clock")
    times = []
    for query in [sentence(12) for _ in range(QUERIES)]:
        cpu = time.process_time()
        await search.search(query, 5)
        times.append((time.process_time() - cpu) * 1000)
    print(f"search: median {sorted(times)[QUERIES // 2]:.1f} ms of CPU, slowest {max(times):.1f} ms")
    size = sum(file.stat().st_size for file in (folder / "cache").rglob("*"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"on disk: {size / 1e6:.0f} MB; peak memory: {peak / 1000:.0f} MB (as Linux counts it)")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        asyncio.run(measure(Path(scratch), int(sys.argv[1]) if sys.argv[1:] else 1))
