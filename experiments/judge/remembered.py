"""Keep every model output on disk, so that refitting costs no inference."""

import argparse
import sqlite3
from pathlib import Path

from leadline.agent.common.records import digest
from leadline.agent.inference.classifiers import Entailment, EntailmentModel, Entails


def remembered(model: EntailmentModel, path: Path) -> Entails:
    store = sqlite3.connect(path, isolation_level=None, timeout=60)
    store.execute("PRAGMA journal_mode=WAL")
    store.execute("CREATE TABLE IF NOT EXISTS outputs (key PRIMARY KEY, entailed, neutral, contradicted)")

    def entails(premise: str, hypothesis: str) -> Entailment:
        key = digest(model.identity, premise, hypothesis)
        if row := store.execute("SELECT * FROM outputs WHERE key = ?", (key,)).fetchone():
            return Entailment(*row[1:])
        output = model(premise, hypothesis)
        store.execute("INSERT OR REPLACE INTO outputs VALUES (?, ?, ?, ?)", (key, *output))
        return output

    return entails


def parse_arguments(description: str) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="the folder of public data sets")
    parser.add_argument("--outputs", type=Path, default=":memory:", help="a file to keep model outputs in")
    return parser.parse_args()
