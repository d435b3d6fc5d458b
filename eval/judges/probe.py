"""A linear probe on the entailment model's states, fitted on claims by experiments/judge/fit.py.

The model's own head was trained on short premises, and is less sure of paraphrases and added details.
"""

import math
from collections.abc import Sequence
from functools import cache
from operator import mul
from pathlib import Path

from leadline.agent.common.records import Record
from leadline.agent.inference.classifiers import LARGE_ENGLISH

PROBE = Path(__file__).with_name("probe.json")


class Probe(Record):
    bias: float
    weights: tuple[float, ...]

    def predict(self, state: Sequence[float]) -> float:
        return 1 / (1 + math.exp(-self.bias - sum(map(mul, self.weights, state))))


@cache
def load_probe() -> Probe:
    return Probe.model_validate_json(PROBE.read_bytes())


def estimate_support(premise: str, hypothesis: str) -> float:
    return load_probe().predict(LARGE_ENGLISH.embed(premise, hypothesis))
