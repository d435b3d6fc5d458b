"""Fits the local judge's probe, and prints its cross-validation.

python -m leadline.experiments.judge.fit DATA CACHE [--share 0.5]

DATA holds support/ and tasks/, as docs/judges.md says. CACHE keeps the model's states, so a second fit is quick.
"""

import argparse
import random
from pathlib import Path

import numpy as np
import orjson
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import GroupKFold, cross_val_predict
from sklearn.preprocessing import StandardScaler

from leadline.agent.common.records import digest
from leadline.agent.inference.classifiers import LARGE_ENGLISH
from leadline.eval.judges.probe import PROBE, Probe
from leadline.eval.runs.calibration.measure import FITTED_CLAIMS, claim_key
from leadline.experiments.judge.examples import balance, read_public, read_written
from leadline.experiments.judge.pairs import Pair, to_pair, to_sentences

WRITTEN = {"fit-en": 792, "fit-zh": 520}
PUBLIC = {
    "gensearch": 194,
    "hagrid": 200,
    "factcheck": 280,
    "summedits": 260,
    "wice": 160,
    "citecheck": 100,
    "expertqa": 80,
}
PENALTY = 3_000


def choose_pairs(data: Path, share: float) -> list[Pair]:
    pools = [list(to_sentences(read_written(data, name)[:size])) for name, size in WRITTEN.items()]
    for name, size in PUBLIC.items():
        pools.append(balance(list(to_sentences(read_public(data, name, reported=False))), size))
        random.Random(0).shuffle(pools[-1])
    chosen = [each for pool in pools for each in pool[: int(share * len(pool))]]
    chosen += to_sentences(read_written(data, "fit-own"))  # too few to spare any
    return [to_pair(each) for each in chosen]


def embed(pair: Pair, cache: Path) -> np.ndarray:
    path = cache / f"{digest(LARGE_ENGLISH.identity, pair.premise, pair.hypothesis)}.npy"
    if not path.exists():
        np.save(path, LARGE_ENGLISH.embed(pair.premise, pair.hypothesis))
    return np.load(path)


def fit_probe(states: np.ndarray, true: np.ndarray, groups: list[str]) -> tuple[Probe, np.ndarray]:
    """Ridge regression, made a probability by its cross-validated scores. Those are returned as log-odds."""
    scaler, ridge = StandardScaler().fit(states), Ridge(PENALTY)
    scaled = scaler.transform(states)
    held_out = cross_val_predict(ridge, scaled, true, groups=groups, cv=GroupKFold(5))[:, None]
    platt = LogisticRegression(C=100, class_weight="balanced").fit(held_out, true)
    slope, weights = platt.coef_[0, 0], ridge.fit(scaled, true).coef_ / scaler.scale_
    bias = slope * (ridge.intercept_ - weights @ scaler.mean_) + platt.intercept_[0]
    probe = Probe(bias=round(bias, 5), weights=tuple((slope * weights).round(6)))
    return probe, platt.decision_function(held_out)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("cache", type=Path)
    parser.add_argument("--share", type=float, default=0.5, help="of each set's fitting claims")
    given = parser.parse_args()
    given.cache.mkdir(parents=True, exist_ok=True)
    pairs = choose_pairs(given.data, given.share)
    examples = [pair.example for pair in pairs]
    true, origins = np.array([each.true for each in examples]), np.array([each.origin for each in examples])
    states = np.array([embed(pair, given.cache) for pair in pairs])
    probe, scores = fit_probe(states, true, [each.groups[0] for each in examples])
    PROBE.write_text(probe.model_dump_json() + "\n")
    fitted = orjson.loads(FITTED_CLAIMS.read_bytes())
    fitted["local"] = sorted({claim_key(each.claim) for each in examples})
    FITTED_CLAIMS.write_bytes(orjson.dumps(fitted, option=orjson.OPT_APPEND_NEWLINE))
    for origin in dict.fromkeys(origins):
        labels, own = true[origins == origin], scores[origins == origin]
        print(
            f"{origin}: {len(own)} claims, AUC {roc_auc_score(labels, own):.3f}, "
            f"sensitivity {(own[labels] >= 0).mean():.3f}, specificity {(own[~labels] < 0).mean():.3f}"
        )


if __name__ == "__main__":
    main()
