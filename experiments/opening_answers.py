"""Runs leadline with a small model's outline call and sections left out, which take most of its time.

    python experiments/opening_answers.py run +experiment=rounds dataset.path=hotpotqa/

With a reader that ranks, neither the searches nor the opening answer depend on them. A full run can reuse every call.
"""

import sys
from unittest.mock import patch

from leadline.agent.evidence.small.writer import SmallWriter
from leadline.agent.methods.webweaver.outline import Section, WriteOutline
from leadline.agent.methods.webweaver.planner import Planner
from leadline.eval.cli.main import main


async def cite_everything(planner: Planner) -> None:
    planner._set_outline(WriteOutline(outline=[Section(title="All", citations=planner._bank.ids)]))


if __name__ == "__main__":
    with (
        patch.object(Planner, "_rewrite_outline", cite_everything),
        patch.object(SmallWriter, "assign_sections", return_value=[]),
    ):
        sys.exit(main(sys.argv[1:]))
