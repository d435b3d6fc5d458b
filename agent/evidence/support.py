"""Whether a writer's evidence supports its sentence. Words find the passage and can veto; entailment decides."""

import re
from collections.abc import Iterable, Iterator, Sequence

from leadline.agent.common.text import exact
from leadline.agent.common.text.language import UNSPACED, language_of
from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentence_index import SentenceIndex, evidence_of
from leadline.agent.common.text.terms import terms, words
from leadline.agent.common.text.values import Values, missing_numbers, respell
from leadline.agent.inference.classifiers import BASE_ENGLISH

POINTS_BACK = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|This|These)\b")

_ENOUGH_TERMS = 0.65
# Probabilities of entailment. A false sentence is often a splice of two true ones, so what rests on several needs more.
_ENTAILED, _ENTAILED_BY_SEVERAL, _RESTS_ON_ONE = 0.9, 0.98, 0.5
_FEWEST_WORDS = 5
_MOST_CUTS = 4
_CLAUSE_BREAK = re.compile(r"[,;] |[，；]| (?=(?:and|but|which|while|because|making|allowing)\b)")


def supports(sources: Sequence[str], claim: str) -> bool:
    """Each source starts with its title, which names what a sentence may only point at."""
    claim, evidence = strip_markup(claim.replace("|", " ")), evidence_of(sources)
    wanted = set(terms(claim))
    chosen = evidence.cover(wanted, 3)
    places = [0, *evidence.passage(chosen)]
    if evidence.share(wanted, places) < _ENOUGH_TERMS or exact.conflict(claim, evidence.text(chosen[:1])):
        return False
    if invents(claim, evidence) or missing_numbers(claim, Values(evidence.text(places))):
        return False
    if language_of(claim) in UNSPACED:  # the model reads English only
        return True
    score = _score(evidence, places, claim)
    return score >= _ENTAILED_BY_SEVERAL or (
        score >= _ENTAILED and _score(evidence, [0, *chosen[:1]], claim) >= _RESTS_ON_ONE
    )


def _score(evidence: SentenceIndex, places: Iterable[int], claim: str) -> float:
    sentences = (evidence.sentences[place] for place in sorted(set(places)))
    premise = " ".join(f"{each}." if each[-1].isalnum() else each for each in sentences)
    return BASE_ENGLISH(premise, respell(claim, premise)).entailed


def invents(claim: str, known: SentenceIndex) -> bool:
    return bool(missing_numbers(claim, known.numbers) or exact.names(claim).keys() - known.postings.keys())


def shorten(claim: str) -> Iterator[str]:
    """Yield the claim, then ever shorter starts of it: an invention is most often a last clause."""
    yield claim
    ending = "。" if language_of(claim) in UNSPACED else "."
    for cut in reversed(list(_CLAUSE_BREAK.finditer(claim))[-_MOST_CUTS:]):
        start = claim[: cut.start()].rstrip(",; ")
        if len(words(start)) >= _FEWEST_WORDS and _is_clause(start):
            yield start + ending


def _is_clause(start: str) -> bool:
    """Refuse what is only a subject or an opening phrase, or what cuts into brackets or quotes."""
    if start.count("(") != start.count(")") or start.count('"') % 2 or start.count("**") % 2:
        return False
    if language_of(start) in UNSPACED:
        return True
    if re.match(
        r"(?i)(according|after|although|as|at|before|by|during|if|in|on|since|to|when|while|with)\b[^,]*$",
        start,
    ):
        return False
    main = re.sub(r", (?:which|who|an?|the)\b[^,]*", "", start)
    return bool(re.search(r"\b(is|are|was|were|has|have|had|can|will|[a-z]{2,}ed|[a-z]{3,}s) \w", main))
