"""Plants three faults in WebWeaver, runs each on a real local model, and gates it against the sound code.

python experiments/gate/planted.py FOLDER

The settings are the same in every run, so the gate has only the scores to find the cause by. The faulty runs
reuse the baseline's calls where a request is unchanged; the unchanged rerun reuses none.
"""

import re
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

from leadline.agent.contract import Report
from leadline.agent.evidence.bank import MemoryBank
from leadline.agent.evidence.report import Part, assemble
from leadline.agent.methods.webweaver.outline import WriteOutline
from leadline.agent.methods.webweaver.planner import Planner
from leadline.agent.search.base import Hit
from leadline.agent.search.corpus import IndexedCorpus
from leadline.eval.cli.main import main as leadline

RUN = ["model=local_small", "dataset=starter_extended", "dataset.limit=50", "tracking.enabled=false"]
_search, _plan = IndexedCorpus.search, Planner.plan


def shifted(parts: Sequence[Part], bank: MemoryBank, language: str, stop: str) -> Report:
    def next_id(match: re.Match[str]) -> str:
        return f"ev_{int(match[1]) % len(bank) + 1}"

    return assemble(
        [replace(p, text=re.sub(r"ev_(\d+)", next_id, p.text)) for p in parts], bank, language, stop
    )


async def first_hit_only(corpus: IndexedCorpus, query: str, top_k: int) -> list[Hit]:
    return (await _search(corpus, query, top_k))[:1]


async def one_more_round(planner: Planner, rounds: int, stop_early: bool) -> WriteOutline | None:
    return await _plan(planner, rounds + 1, stop_early=False)


FAULTS = {
    "shifted-citations": patch("leadline.agent.methods.webweaver.agent.assemble", shifted),
    "less-search": patch.object(IndexedCorpus, "search", first_hit_only),
    "wasted-round": patch.object(Planner, "plan", one_more_round),
}


def finish(folder: Path, *overrides: str) -> None:
    if leadline(["resume", str(folder)] if folder.exists() else ["run", *RUN, *overrides, f"out={folder}"]):
        sys.exit(f"{folder} did not finish.")


def main(folder: Path) -> None:
    baseline = folder / "baseline"
    finish(baseline)
    codes = {}
    for name in (*FAULTS, "unchanged"):
        with FAULTS.get(name, nullcontext()):
            finish(folder / name, *([f"reuse={baseline}"] if name in FAULTS else []))
        codes[name] = leadline(["gate", str(baseline), str(folder / name)])
    print("Exit codes:", codes)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
