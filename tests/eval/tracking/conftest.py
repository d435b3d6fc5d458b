import pytest

from support.cli import on


@pytest.fixture
def make_run(leadline, server):
    def make(out, *overrides):
        return leadline("run", *on(server, "dataset.limit=2", "agent.max_rounds=1", f"out={out}", *overrides))

    return make
