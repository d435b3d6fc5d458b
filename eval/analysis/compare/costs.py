"""Puts the costs of several runs on one footing, and says where there is none."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import date
from itertools import combinations
from typing import NamedTuple

import numpy as np
import yaml

from leadline.agent.common.paths import bundled_folder
from leadline.agent.model.settings import Price
from leadline.agent.model.usage import find_list_price, find_provider
from leadline.eval.analysis.compare.snapshot import Origin, Snapshot, list_roles, make_shareable

DOLLARS = "list_cost_usd"


class _Model(NamedTuple):
    name: str | None
    weights: str | None
    price: tuple[float, float] | None  # as the user gave it


def _model(origin: Origin, role: str) -> _Model:
    price = origin.model_setting(role, "price.input"), origin.model_setting(role, "price.output")
    name, weights = origin.model_setting(role, "name"), origin.model_setting(role, "weights")
    return _Model(name, weights, None if None in price else price)


def _model_pairs(runs: Sequence[Snapshot]) -> Iterator[tuple[_Model, _Model]]:
    for role in list_roles(*(run.origin.settings for run in runs)):
        yield from combinations({_model(run.origin, role) for run in runs}, 2)


def have_same_models(runs: Sequence[Snapshot]) -> bool:
    """Only then is a token of one run worth a token of another."""
    return all((one.name, one.weights) == (other.name, other.weights) for one, other in _model_pairs(runs))


def have_same_given_prices(runs: Sequence[Snapshot]) -> bool:
    return all(one.price == other.price for one, other in _model_pairs(runs))


def share_one_price(runs: Sequence[Snapshot]) -> bool:
    """Whether two models were given the same price, as when only `model.name` is changed."""
    return any(
        one.price and any(one.price) and one.price == other.price and one.name != other.name
        for one, other in _model_pairs(runs)
    )


def price_at_one_date(runs: Sequence[Snapshot]) -> tuple[list[Snapshot], list[str]]:
    """Return the runs at the published prices of the latest `as_of`, and a sentence on each that this moves."""
    dates = [run.origin.settings.get("as_of") for run in runs]
    latest = max(filter(None, dates), default=None)
    priced, notes = list(runs), []
    for place, (run, as_of) in enumerate(zip(runs, dates, strict=True)):
        if not as_of or not latest or as_of == latest or not run.value(DOLLARS):
            continue
        moves = _find_price_moves(run.origin, date.fromisoformat(as_of), date.fromisoformat(latest), runs)
        if not moves:
            continue
        if repriced := _reprice(run, moves):
            priced[place] = repriced
            notes.append(f"The cost of {run.origin.name} is at the prices of {latest}, not those of {as_of}.")
        else:
            priced[place] = replace(run, metrics={k: v for k, v in run.metrics.items() if k != DOLLARS})
            notes.append(
                f"Prices have changed since {as_of}, and the cost of {run.origin.name} cannot be converted. "
                f"Run it again with as_of={latest}."
            )
    return priced, notes


def _find_price_moves(
    origin: Origin, then: date, now: date, runs: Sequence[Snapshot]
) -> dict[str, tuple[Price, Price]]:
    moves = {}
    for role in list_roles(origin.settings):
        if (model := _model(origin, role)).name and not (model.price or model.weights):
            provider = origin.price_providers.get(role) or _guess_provider(origin, role, runs)
            old, new = (find_list_price(model.name or "", provider, day) for day in (then, now))
            if old and new and old != new:
                moves[role] = old, new
    return moves


def _guess_provider(origin: Origin, role: str, runs: Sequence[Snapshot]) -> str | None:
    """The first baseline files hold only a hash of the address, which another run or a preset may share."""
    if provider := origin.model_setting(role, "price_provider"):
        return str(provider)
    address = origin.model_setting(role, "base_url")
    for run in runs:
        for other, provider in run.origin.price_providers.items():
            if run.origin.model_setting(other, "base_url") == address:
                return provider
    for preset in (bundled_folder("configs") / "model").glob("*.yaml"):
        if (url := yaml.safe_load(preset.read_bytes()).get("base_url")) and make_shareable(url) == address:
            return find_provider(url)
    return None


def _reprice(run: Snapshot, moves: dict[str, tuple[Price, Price]]) -> Snapshot | None:
    """A role's tokens and what they cost at the old prices give how many were input and how many output."""

    def totals(metric: str) -> np.ndarray:
        return np.nan_to_num(run.tallies(metric)[..., 0])

    # Costs by role have the cache discount, which is given back to the roles in proportion.
    paid = sum(totals(f"cost_usd/{role}") for role in list_roles(run.origin.settings))
    undiscounted = (totals(DOLLARS) - totals("cost_usd/tools")) / np.where(paid, paid, 1)
    tallies = run.metrics[DOLLARS].copy()
    for old, new in {*moves.values()}:
        roles = [role for role, move in moves.items() if move == (old, new)]
        millions = sum(totals(f"tokens/{role}") for role in roles) / 1e6
        cost = sum(totals(f"cost_usd/{role}") for role in roles) * undiscounted
        if old.input == old.output:
            if new.input != new.output:
                return None
            output = 0 * millions
        else:
            output = (cost - old.input * millions) / (old.output - old.input)
            if not 0 <= np.sum(output) <= np.sum(millions):  # these were not its prices
                return None
        tallies[..., 0] += new.input * (millions - output) + new.output * output - cost
    return replace(run, metrics=run.metrics | {DOLLARS: tallies})
