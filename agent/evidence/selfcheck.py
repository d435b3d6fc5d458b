"""The writer's check on itself: each cited sentence is kept, repaired or dropped.

Only the opening answer may stay unconfirmed. It then loses its citation, and says that it is unverified.
The tests read English, Chinese and Japanese over evidence in the same language. Any other sentence is held only to
its figures.
"""

import re
from collections.abc import Sequence
from functools import partial
from itertools import pairwise

from leadline.agent.common.text.abstention import is_abstention
from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.sentence_index import SentenceIndex, evidence_of
from leadline.agent.common.text.terms import terms
from leadline.agent.common.text.values import Values, missing_numbers
from leadline.agent.evidence.bank import Evidence
from leadline.agent.evidence.citations import MARKER, cite, cited_ids, insert_before_stop
from leadline.agent.evidence.draft import locate_sentences, replace_sentences
from leadline.agent.evidence.support import POINTS_BACK, invents, shorten, supports
from leadline.agent.evidence.writer import Writer
from leadline.agent.inference.classifiers import BASE_ENGLISH
from leadline.agent.runtime.session import Session

_VERSION = 4  # raise it whenever a change to the code could change an outcome
_OF_THE_ANSWER = 1 / 3
_FIGURE = re.compile(r"\d+(?:[.,]\d+|[ \u00a0\u202f']\d{3}\b)*")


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

    def drop_orphans() -> None:
        """Without the sentence before it, a subject such as "It" would be read as something else."""
        for before, after in pairwise(cited):
            if not repaired[before] and before.line == after.line and POINTS_BACK.match(repaired[after]):
                repaired[after] = ""

    repaired = {each: await check(each.text, writer.answers_first or each is not opening) for each in cited}
    drop_orphans()
    if failing := [sentence for sentence, outcome in repaired.items() if not outcome]:
        kept = [MARKER.sub("", outcome) for outcome in repaired.values() if outcome]
        rewrites = await writer.rewrite([sentence.text for sentence in failing], evidence, kept)
        for sentence, versions in zip(failing, rewrites, strict=False):
            for new in filter(cited_ids, versions):
                repaired[sentence] = repaired[sentence] or await check(new)
        if (
            opening
            and opening in failing
            and not _keeps_answer(repaired[opening], opening.text, writer.question.text)
        ):
            repaired[opening] = ""
    unverified = (
        opening and not repaired[opening] and _mark_unverified(opening.text, writer.question.text, evidence)
    )
    if opening and unverified:
        repaired[opening] = unverified
    drop_orphans()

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


def _keeps_answer(new: str, old: str, question: str) -> bool:
    """Whether a rewrite holds enough of what the old sentence added to the question to stand in for it."""
    added = set(terms(MARKER.sub("", old))) - set(terms(question))
    return len(added.intersection(terms(new))) >= max(_OF_THE_ANSWER * len(added), 1)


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
    if invents(claim, known) or _starts_with_unknown_name(claim, known):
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
    return await session.compute("self_check", BASE_ENGLISH.identity, request, work)


def _repair(sentence: str, sources: dict[str, str], may_cut: bool) -> str:
    claim, cited = MARKER.sub("", sentence), list(dict.fromkeys(cited_ids(sentence)))
    is_row = sentence.lstrip().startswith("|")
    for version in shorten(claim) if may_cut and not is_row else [claim]:
        ids = [key for key in cited if supports([sources[key]], version)]
        if not ids and len(cited) > 1 and supports([sources[key] for key in cited], version):
            ids = cited
        if version == claim and (ids == cited or (is_row and ids)):
            return sentence
        if not ids and not is_row:
            ids = next(
                ([key] for key in sources if key not in cited and supports([sources[key]], version)), []
            )
        if ids:
            return cite(version, ids)
    return ""
