"""Turns the traces that were rated bad into tasks."""

import re
from collections.abc import Iterable

from leadline.agent.common.files.columns import plain_name, quote_names
from leadline.agent.common.files.rows import InputRow, name_rows
from leadline.agent.errors import InputError
from leadline.eval.analysis.failures.logged import LOG_COLUMNS, Reading
from leadline.eval.analysis.failures.ratings import (
    EVERY_ROW,
    PERHAPS_RATING_NAMES,
    RATING_NAMES,
    RatingRule,
    is_rated,
    is_verdict,
)
from leadline.eval.tracking.production.exchange import Exchange, Feedback

_USUAL_NAMES = frozenset(map(plain_name, (*RATING_NAMES, *PERHAPS_RATING_NAMES)))
_COMMENT_NAME = re.compile(".*comments?|.*feedbacktext")
_GOLD_FIELDS = ("expected", "answers", "key_points", "rubric", "sources", "answerable")


def read_exchanges(exchanges: Iterable[Exchange], where: str, rule: RatingRule) -> Reading:
    """A trace that several people rated is a failure if any of them says so."""
    reading, rated, takes_all = Reading(), [], rule.bad == EVERY_ROW
    for exchange in exchanges:
        if takes_all or any(not _is_comment(each) for each in exchange.feedback):
            rated.append(exchange)
        else:
            reading.skip(was_rated=False)
    if not rated:
        raise InputError(
            f"{where} has no rated trace, among {reading.unrated:,}. Record feedback with mlflow.log_feedback or "
            f"as a gen_ai.evaluation.result event, or give --bad {EVERY_ROW} if every trace is a failure."
        )
    failed = (
        [(each, each.feedback) for each in rated] if takes_all else _find_bad(rated, where, rule, reading)
    )
    for exchange, against in failed:
        if exchange.questions:
            comments = [each.comment for each in against]
            comments += [each.value for each in exchange.feedback if _is_comment(each)]
            reading.add(_as_row(exchange, where), comments, exchange.pages, {})
    if unasked := [exchange.id for exchange, _ in failed if not exchange.questions]:
        reading.warnings.append(
            "Traces rated bad that hold no question (record the messages, and give the files of both the spans "
            f"and the feedback): {quote_names(unasked, 5)}."
        )
    return reading


def _find_bad(
    rated: list[Exchange], where: str, rule: RatingRule, reading: Reading
) -> list[tuple[Exchange, list[Feedback]]]:
    """Return each failure with the feedback that makes it one, and count the rest."""
    name = _choose_name([each for exchange in rated for each in exchange.feedback], where, rule)
    given = {
        each: _read_rating(each, rule)
        for exchange in rated
        for each in exchange.feedback
        if each.name == name
    }
    bad = rule.find_bad(given.values(), name, where)
    reading.note_bad(bad, name, where)
    failed = []
    for exchange in rated:
        own = [each for each in exchange.feedback if is_rated(given.get(each, ""))]
        own = [each for each in own if each.is_human] or own
        if against := [each for each in own if given[each] in bad]:
            failed.append((exchange, against))
        else:
            reading.skip(was_rated=bool(own))
    return failed


def _read_rating(feedback: Feedback, rule: RatingRule) -> str:
    """A label says more than a number, whose scale is not known."""
    is_clear = is_verdict(feedback.label) or feedback.label in (rule.bad or "").split(",")
    return feedback.label if feedback.label and is_clear and not rule.compares else feedback.value


def _is_comment(feedback: Feedback) -> bool:
    return bool(_COMMENT_NAME.fullmatch(plain_name(feedback.name)))


def _choose_name(feedback: list[Feedback], where: str, rule: RatingRule) -> str:
    """A user's rating outranks a judge's, and nothing says which of two judges to follow."""
    names = {each.name for each in feedback if not _is_comment(each)}
    if rule.name:
        options = [names & {rule.name}]
    else:
        human = names & {each.name for each in feedback if each.is_human}
        usual = {name for name in human or names if plain_name(name.rpartition(".")[2]) in _USUAL_NAMES}
        options = [human or names, usual]
    if chosen := next((option for option in options if len(option) == 1), None):
        return chosen.pop()
    raise InputError(f"{where} has feedback named {quote_names(sorted(names))}. Choose one with --rating.")


def _as_row(exchange: Exchange, where: str) -> InputRow:
    *turns, question = exchange.questions
    gold = {
        name: value
        for name, value in exchange.expectations.items()
        if LOG_COLUMNS.field_of(name) in _GOLD_FIELDS
    }
    record = {"id": exchange.id, "question": question, "turns": turns, "actual": exchange.response, **gold}
    return next(name_rows(iter([(1, record)]), LOG_COLUMNS, f"{where}, trace {exchange.id}"))
