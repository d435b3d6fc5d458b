"""The calls of workload.json through Inspect AI, with its default log and a scorer that needs no model."""

import json
import os
import sys
from pathlib import Path

import inspect_ai
from inspect_ai.dataset import Sample
from inspect_ai.model import get_model
from inspect_ai.scorer import includes
from inspect_ai.solver import Generate, Solver, TaskState, solver


@solver
def calls() -> Solver:
    async def solve(state: TaskState, generate: Generate) -> TaskState:
        for number, size in enumerate(state.metadata["sizes"]):
            state.output = await get_model().generate(f"{state.sample_id} {number} " + "word " * (size // 5))
        return state

    return solve


os.environ |= {"PEER_BASE_URL": sys.argv[1], "PEER_API_KEY": "none"}
workload = json.loads(Path("workload.json").read_bytes())
samples = [Sample("question", target="word", metadata={"sizes": sizes}) for sizes in workload]
task = inspect_ai.Task(samples, solver=calls(), scorer=includes())
(log,) = inspect_ai.eval(task, model="openai-api/peer/peer", max_connections=int(sys.argv[2]), display="none")
sys.exit(log.status != "success")
