"""The writer's check on itself: each cited sentence is kept, repaired or dropped.

Only the opening answer may stay unconfirmed. It then loses its citation, and says that it is unverified.
The tests read English, Chinese and Japanese over evidence in the same language. Any other sentence is held only to
its figures.
"""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import pairwise

from leadline.agent.common.text import exact
from leadline.agent.common.text.abstention import is_abstention
from leadline.agent.common.text.language import UNSPACED, language_of
from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentence_index import SentenceIndex, evidence_of
from leadline.agent.common.text.terms import terms, words
from leadline.agent.common.text.values import Values, missing_numbers
from leadline.agent.evidence.bank import Evidence
from leadline.agent.evidence.citations import MARKER, cite, cited_ids, insert_before_stop
from leadline.agent.evidence.draft import locate_sentences, replace_sentences
from leadline.agent.evidence.writer import Writer
from leadline.agent.inference.classifiers import SMALL_ENGLISH
from leadline.agent.runtime.session import Session

_VERSION = 3  # raise it whenever a change to the code could change an outcome
_ENOUGH_TERMS = 0.65
_ENOUGH_ENTAILMENT = 0.9
_FEWEST_WORDS = 5
_MOST_CUTS = 4
_CLAUSE_BREAK = re.compile(r"[,;] |[，；]| (?=(?:and|but|which|while|because|making|allowing)\b)")
_FIGURE = re.compile(r"\d+(?:[.,]\d+|[ \u00a0\u202f']\d{3}\b)*")
_POINTS_BACK = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|This|These)\b")


async def self_check_text(writer: Writer, text: str, evidence: Sequence[Evidence], is_answer: bool) -> str:
    session = writer.session
    cited = [sentence for sentence in locate_sentences(text) if cited_ids(sentence.text)]
    opening = next((sentence for sentence in cited[:1] if is_answer and text.startswith(sentence.text)), None)
    # One sentence is often too short to tell French from English.
    is_foreign = language_of(f"{writer.question.text} {text}") == "other"

    def can_read(sentence: str) -> bool:
        language, ids = language_of(sentence, other="en"), cited_ids(sentence)
        sources = [item.raw_snippet for item in evidence if item.evidence_id in ids]
        return not is_foreign and all(language_of(source) == language for source in sources)

    async def check(sentence: str, may_cut: bool = True) -> str:
        if can_read(sentence):
            return await _check_sentence(session, sentence, evidence, may_cut)
        return sentence if _has_its_figures(sentence, writer.question.text, evidence) else ""

    repaired = {each: await check(each.text, writer.answers_first or each is not opening) for each in cited}
    if failing := [sentence for sentence, outcome in repaired.items() if not outcome]:
        rewrites = await writer.rewrite([sentence.text for sentence in failing], evidence)
        for sentence, new in zip(failing, rewrites, strict=False):
            repaired[sentence] = await check(new) if cited_ids(new) else ""
    unverified = (
        opening and not repaired[opening] and _mark_unverified(opening.text, writer.question.text, evidence)
    )
    if opening and unverified:
        repaired[opening] = unverified
    for before, sentence in pairwise(cited):
        # Without the sentence before it, its subject would be read as something else.
        if not repaired[before] and before.line == sentence.line and _POINTS_BACK.match(repaired[sentence]):
            repaired[sentence] = ""

    changed = {sentence: outcome for sentence, outcome in repaired.items() if outcome != sentence.text}
    session.trace.note(
        "self_check",
        sentences_repaired=sum(map(bool, changed.values())) - bool(unverified),
        answers_unverified=int(bool(unverified)),
        sentences_dropped=sum(not outcome for outcome in changed.values()),
        sentences_unchecked=sum(not can_read(outcome) for outcome in repaired.values() if cited_ids(outcome)),
        changes=[{"before": sentence.text, "after": outcome} for sentence, outcome in changed.items()],
    )
    return replace_sentences(text, changed)


def _has_its_figures(sentence: str, question: str, evidence: Sequence[Evidence]) -> bool:
    """Languages group digits differently, so 1 200,5 also matches 1,200.5 by its digits."""
    ids = cited_ids(sentence)
    cited = (f"{e.title}\n{e.published}\n{e.raw_snippet}" for e in evidence if e.evidence_id in ids)
    known = "\n".join([question, *cited])
    written = {re.sub(r"\D", "", figure) for figure in (*_FIGURE.findall(known), *re.findall(r"\d+", known))}
    claim = _FIGURE.sub(
        lambda figure: "" if re.sub(r"\D", "", figure[0]) in written else figure[0], MARKER.sub("", sentence)
    )
    unmatched = set(
        re.findall(r"\d+", claim)
    )  # a figure that is rounded or rescaled may still match by value
    missing = missing_numbers(MARKER.sub("", sentence), Values(known))
    return not any(unmatched.intersection(re.findall(r"\d+", figure)) for figure in missing)


def _mark_unverified(sentence: str, question: str, evidence: Sequence[Evidence]) -> str:
    """Return the sentence uncited and marked, or nothing where it invents a name or a figure."""
    claim = MARKER.sub("", sentence)
    if is_abstention(claim):
        return claim
    known = evidence_of([question, *_sources(evidence).values()])
    if _invents(claim, known) or _starts_with_unknown_name(claim, known):
        return ""
    return insert_before_stop(claim, "（未经核实）" if language_of(claim) == "zh" else " (unverified)")


def _starts_with_unknown_name(claim: str, known: SentenceIndex) -> bool:
    """A first word is capitalised anyway, so it counts as a name only if the sources lack it."""
    first = re.match(r"(?!Yes\b|No\b)[A-Z]\w+", claim)
    return first is not None and not known.postings.keys() >= set(terms(first[0]))


def _sources(evidence: Sequence[Evidence]) -> dict[str, str]:
    return {item.evidence_id: f"{item.title}\n{item.raw_snippet}" for item in evidence}


async def _check_sentence(
    session: Session, sentence: str, evidence: Sequence[Evidence], may_cut: bool = True
) -> str:
    """Return the sentence, or as much of it as the evidence supports with the ids that do, or nothing."""
    sources = _sources(evidence)
    request = {"sentence": sentence, "sources": sources, "may_cut": may_cut, "version": _VERSION}
    work = partial(_repair, sentence, sources, may_cut)
    return await session.compute("self_check", SMALL_ENGLISH.identity, request, work)


def _repair(sentence: str, sources: dict[str, str], may_cut: bool) -> str:
    claim, cited = MARKER.sub("", sentence), list(dict.fromkeys(cited_ids(sentence)))
    is_row = sentence.lstrip().startswith("|")
    for version in _shorten(claim) if may_cut and not is_row else [claim]:
        ids = [key for key in cited if _supports([sources[key]], version)]
        if not ids and len(cited) > 1 and _supports([sources[key] for key in cited], version):
            ids = cited
        if version == claim and (ids == cited or (is_row and ids)):
            return sentence
        if not ids and not is_row:
            ids = next(
                ([key] for key in sources if key not in cited and _supports([sources[key]], version)), []
            )
        if ids:
            return cite(version, ids)
    return ""


def _shorten(claim: str) -> Iterator[str]:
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


def _supports(sources: Sequence[str], claim: str) -> bool:
    claim, evidence = strip_markup(claim.replace("|", " ")), evidence_of(sources)
    wanted = set(terms(claim))
    chosen = evidence.cover(wanted, 3)
    places = [0, *evidence.passage(chosen)]  # the title names what a sentence may only point at
    passage, closest = evidence.text(places), evidence.text(chosen[:1])
    if evidence.share(wanted, places) < _ENOUGH_TERMS or exact.conflict(claim, closest):
        return False
    if _invents(claim, evidence) or missing_numbers(claim, Values(passage)):
        return False
    if language_of(claim) in UNSPACED:  # the model reads English only
        return True
    return any(SMALL_ENGLISH(premise, claim).entailed >= _ENOUGH_ENTAILMENT for premise in (closest, passage))


def _invents(claim: str, known: SentenceIndex) -> bool:
    return bool(missing_numbers(claim, known.numbers) or exact.names(claim).keys() - known.postings.keys())
