"""Reads back what was logged, through MLflow's own client, and gives it awkward things to log."""

import json
from pathlib import Path

from leadline.agent.common.records import Options
from leadline.eval.store.records import Tally

ODD_METRICS = {"recall@5": 0.5, "recall#5": 0.25, "cost (usd)": 1.5, "f1[zh,en]": 0.75}


class OddScorer(Options):
    prompt: str = ""

    async def score(self, case):
        return {name: Tally(value) for name, value in ODD_METRICS.items()}


class Logged:
    def __init__(self, uri):
        from leadline.eval.tracking.library import MlflowClient

        self.uri = uri
        self.client = MlflowClient(uri)

    @property
    def experiment_id(self):
        return self.client.get_experiment_by_name("leadline").experiment_id

    def runs(self):
        return list(self.client.search_runs([self.experiment_id], run_view_type=3))  # deleted ones too

    def traces(self):
        return list(self.client.search_traces(locations=[self.experiment_id]))

    def artifacts(self, run, folder=None):
        return {item.path for item in self.client.list_artifacts(run.info.run_id, folder)}

    def text(self, run, name):
        Path("downloads").mkdir(exist_ok=True)
        return Path(self.client.download_artifacts(run.info.run_id, name, "downloads")).read_text("utf-8")


def read(path):
    return json.loads(Path(path).read_text("utf-8"))


def edit(path, **changes):
    Path(path).write_text(json.dumps(read(path) | changes), "utf-8")
