"""The writer's check on itself: each cited sentence is kept, repaired or dropped.

Only the opening answer may stay unconfirmed. It then loses its citation, and says that it is unverified.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from leadline.agent.common.text import exact
from leadline.agent.common.text.abstention import is_abstention
from leadline.agent.common.text.language import UNSPACED, language_of
from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentence_index import SentenceIndex, evidence_of
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import terms, words
from leadline.agent.common.text.values import Values, missing_numbers
from leadline.agent.evidence.bank import Evidence
from leadline.agent.evidence.report import MARKER, cite, cited_ids, insert_before_stop
from leadline.agent.evidence.writer import Writer
from leadline.agent.inference.classifiers import SMALL_ENGLISH
from leadline.agent.runtime.session import Session

_VERSION = 3  # raise it whenever a change to the code could change an outcome
_ENOUGH_TERMS = 0.65
_ENOUGH_ENTAILMENT = 0.9
_FEWEST_WORDS = 5
_MOST_CUTS = 4
_CLAUSE_BREAK = re.compile(r"[,;] |[，；]| (?=(?:and|but|which|while|because|making|allowing)\b)")
_POINTS_BACK = re.compile(r"(?:He|She|It|They|His|Her|Its|Their|This|These)\b")
_LIST_MARK = re.compile(r"\s*(?:[-*+>]|\d{1,3}[.)])?\s*")


@dataclass(frozen=True)
class _Sentence:
    line: int
    text: str


async def self_check_text(writer: Writer, text: str, evidence: Sequence[Evidence], is_answer: bool) -> str:
    session = writer.session
    lines = text.split("\n")
    cited = [
        _Sentence(at, part) for at, line in enumerate(lines) for part in _split_line(line) if cited_ids(part)
    ]
    opening = next((sentence for sentence in cited[:1] if is_answer and text.startswith(sentence.text)), None)
    repaired = {
        each: await _check_sentence(session, each.text, evidence, writer.answers_first or each is not opening)
        for each in cited
    }
    if failing := [sentence for sentence, outcome in repaired.items() if not outcome]:
        rewrites = await writer.rewrite([sentence.text for sentence in failing], evidence)
        for sentence, new in zip(failing, rewrites, strict=False):
            repaired[sentence] = await _check_sentence(session, new, evidence) if cited_ids(new) else ""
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
    for sentence, outcome in changed.items():
        line = lines[sentence.line].replace(sentence.text, outcome, 1)
        lines[sentence.line] = re.sub(r"(?<=\S) {2,}", " ", line).rstrip()
    emptied = {sentence.line for sentence in changed if _LIST_MARK.fullmatch(lines[sentence.line])}
    session.trace.note(
        "self_check",
        sentences_repaired=sum(map(bool, changed.values())) - bool(unverified),
        answers_unverified=int(bool(unverified)),
        sentences_dropped=sum(not outcome for outcome in changed.values()),
        changes=[{"before": sentence.text, "after": outcome} for sentence, outcome in changed.items()],
    )
    return "\n".join(line for at, line in enumerate(lines) if at not in emptied).strip()


def _split_line(line: str) -> list[str]:
    """A table row is checked whole. A marker after a full stop stays with the sentence before it."""
    if line.lstrip().startswith("|"):
        return [line]
    mark = _LIST_MARK.match(line)
    body = line[mark.end() :] if mark and mark[0].endswith(" ") else line
    ends = [0]
    blanked = MARKER.sub(lambda marker: " " * len(marker[0]), body)
    for sentence in split_sentences(blanked):
        ends.append(blanked.index(sentence, ends[-1]) + len(sentence))
        while marker := MARKER.match(body, ends[-1]):
            ends[-1] = marker.end()
    return [body[start:end].strip() for start, end in pairwise(ends)]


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
