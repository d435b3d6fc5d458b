"""What the tests with and without Ray both check."""

from pathlib import Path

from support.cli import rows

PRICED = ("model.price.input=1", "model.price.output=1", "model.max_tokens=500")
_TIMED = ("latency_s", "model_seconds", "started")


def names_in(folder):
    return {path.name for path in Path(folder).iterdir()}


def findings(run):
    """All that a run found, in its order, but for times."""

    def untimed(value):
        if not isinstance(value, dict):
            return value
        return {key: untimed(item) for key, item in value.items() if not key.startswith(_TIMED)}

    found = [list(map(untimed, rows(Path(run, f"{name}.jsonl")))) for name in ("results", "claims", "scores")]
    assert all(found)
    return found
