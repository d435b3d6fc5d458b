"""The places where a report commits itself: an answer line, its opening and its conclusion."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from leadline.agent.common.text.abstention import is_abstention
from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.markup import strip_markup
from leadline.agent.common.text.sentences import split_sentences
from leadline.agent.common.text.terms import terms, words
from leadline.eval.claims.lines import LineKind, read_lines
from leadline.eval.claims.paragraphs import join_wrapped
from leadline.eval.judges.base import Submission

PLACE_WORDS = 60  # a place ends with the sentence that reaches this many; twice as many Chinese characters

ANSWER_LABEL = re.compile(
    r"(?i)\W*(?:(?:so|therefore|thus|hence|in short|based on [^,]{1,60}|所以|因此|综上(?:所述)?)\W+)?"
    r"(?:(?:(?:the|my|our|final|short|direct|exact|correct) )*answer(?: is\b:?| ?[:：—]|$)"
    r"|(?:最终|正确)?答案(?:[是为：:]+|$))\s*"
)
_SUMS_UP = re.compile(
    r"(?i)\W*(?:\d\W+)?(?:(?:in|to|the|executive|key|final|main) )?"
    r"(?:conclu(?:sions?|de)|summary|sum(?: up|mari[sz]e)?|short|overall|verdict|bottom line|tl;?dr|takeaways?|findings"
    r"|therefore|thus|hence|so|correction|taken together|on balance|ultimately)\b"
    r"|.{0,3}?(?:结论|总结|摘要|综上|总之|因此|所以)"
)
_AFTERWORD = re.compile(
    r"(?i)\W*(?:\d\W+)?(?:limitations?|caveats?|notes?|method|sources|further|appendix|局限|附录|说明)"
)
_TAKES_BACK = re.compile(
    r"(?i)\W*(?:no, )?(?:wait|correction|sorry|on reflection|不对|更正)(?:\W+no)?(?:[,.:!，。：]|$)\s*"
)
_OPTION = re.compile(r"^\(?([A-Z])[.)] (.+)$", re.MULTILINE)  # of a multiple-choice question
_LETTER = re.compile(r"(?:(?:[Oo]ption|[Cc]hoice) |选)?\(?([A-Z])(?:\)[.,]?|[.,，。:]|$)")
_ANNOUNCES = re.compile(r"\b(?:ask|question|examin|explor|investigat|address|discuss)|问")
# How a reference page opens: "Norvale (founded 1902) is a town".
_DEFINES = re.compile(
    r"(?!(?:It|He|She|They|This|That|These|There|What|The [a-z]+)\b)[^a-z]"
    r"(?:.{0,250}? (?:(?:is|was|are|were) (?:an?|the|one of)|refers to) |[^,(]{0,60}\(.{0,250}? (?:is|was) )"
    r"|(?![他她它这其该])[^。]{1,80}?是(?:一|位于)"
)
_MOST_SUBJECTS = 3


@dataclass(frozen=True)
class Block:
    """A paragraph, list item or table row."""

    sentences: list[str]
    heading: str
    is_listed: bool


@dataclass(frozen=True)
class Places:
    """Each is a run of sentences, and may be empty."""

    answer_line: list[str]  # the last that is labelled as the answer
    opening: list[str]
    conclusion: list[str]  # what says that it sums up
    ending: list[str]


def read_blocks(submission: Submission) -> list[Block]:
    """Return what the report says, without citations, code, questions and any echo of the task's question."""
    markdown, asked = submission.parsed.cleaned, words(submission.question)
    blocks, heading, header, options = [], "", [""], dict(_OPTION.findall(submission.question))
    for line in join_wrapped(markdown, read_lines(markdown)):
        text = strip_markup(line.text.replace("\0", "")).replace("*", "")
        cells = [cell.strip() for cell in text.strip("|").split("|")]
        if line.kind is LineKind.TABLE_HEAD:
            header = cells
        elif line.kind is LineKind.TABLE_ROW:
            text = "; ".join(map(" ".join, zip(header + [""] * len(cells), cells, strict=False)))
        elif line.kind is LineKind.HEADING:
            heading = text
        text = _spell_out_option(text, options)
        is_said = line.kind not in (LineKind.CODE, LineKind.RULE, LineKind.TABLE_HEAD, LineKind.HEADING)
        if is_said or (line.kind is LineKind.HEADING and ANSWER_LABEL.match(text)):
            found = [text] if line.kind is LineKind.TABLE_ROW else split_sentences(text)
            if said := [each for each in found if words(each) and not _only_asks(each, asked)]:
                blocks.append(Block(said, heading, line.kind in (LineKind.ITEM, LineKind.TABLE_ROW)))
    return blocks


def _spell_out_option(text: str, options: dict[str, str]) -> str:
    """Make "Answer: Paris." of "Answer: B"."""
    start = label.end() if (label := ANSWER_LABEL.match(text)) else 0
    letter = _LETTER.match(text, start)
    if not letter or letter[1] not in options:
        return text
    return f"{text[:start]}{options[letter[1]]}. {text[letter.end() :]}"


def _only_asks(sentence: str, asked: list[str]) -> bool:
    """A question shares most of its words with its answer, so a judge may take its echo for the answer."""
    said = words(sentence)
    before = said[: -len(asked)]  # "It was Lee who built it" ends with the question too
    is_echo = said[-len(asked) :] == asked and (not before or bool(_ANNOUNCES.search(" ".join(before))))
    return is_echo or sentence.endswith(("?", "？"))


def stated_text(blocks: list[Block]) -> str:
    """Return the blocks as a source that key points can be checked against."""
    lines = (" ".join(each for each in block.sentences if not is_abstention(each)) for block in blocks)
    return "\n".join(filter(None, lines))


def find_places(blocks: list[Block], question: str) -> Places:
    labelled, summing_up = [], []
    for at, block in enumerate(blocks):
        for start, sentence in enumerate(block.sentences):
            labelled += [(at, start)] * bool(ANSWER_LABEL.match(sentence))
            opens_section = not start and (not at or blocks[at - 1].heading != block.heading)
            # "Therefore" in the middle of a report concludes only a step of it.
            is_late = at >= len(blocks) - 2
            if (opens_section and _SUMS_UP.match(block.heading)) or (is_late and _SUMS_UP.match(sentence)):
                summing_up.append((at, start))
    last = max(
        (
            at
            for at, block in enumerate(blocks)
            if not block.is_listed and not _AFTERWORD.match(block.heading)
        ),
        default=0,
    )
    opening, ending = (
        [sentence for block in blocks for sentence in block.sentences],
        list(_paragraph(blocks, last, 0)),
    )
    if _is_row_of_pages(opening, question):
        opening, ending = [], [] if any(map(_DEFINES.match, ending)) else ending
    return Places(
        answer_line=_up_to_limit(_paragraph(blocks, *labelled[-1])) if labelled else [],
        opening=_after_any_correction(_up_to_limit(opening)),
        conclusion=_up_to_limit(_paragraph(blocks, *summing_up[-1])) if summing_up else [],
        ending=_up_to_limit(reversed(ending))[::-1],
    )


def _after_any_correction(sentences: list[str]) -> list[str]:
    for at in reversed(range(len(sentences))):
        if found := _TAKES_BACK.match(sentences[at]):
            return list(filter(None, [sentences[at][found.end() :], *sentences[at + 1 :]]))
    return sentences


def _is_row_of_pages(sentences: list[str], question: str) -> bool:
    """Whether it introduces one subject after another from its first line on, and so opens with no reply."""
    defines = [bool(_DEFINES.match(sentence)) for sentence in sentences]
    if sum(defines) <= max(_MOST_SUBJECTS, len(sentences) // 10):
        return False
    is_prose = [
        defining or each.endswith((".", "。")) for defining, each in zip(defines, sentences, strict=True)
    ]
    first, asked = sentences[is_prose.index(True)], set(terms(question))  # after any title
    is_reply = len(terms(first)) <= 4 or len(asked.intersection(terms(first))) >= 0.75 * len(asked)
    return bool(_DEFINES.match(first)) and not is_reply


def _paragraph(blocks: list[Block], first: int, start: int) -> Iterator[str]:
    """Yield a block from one of its sentences on, and the list or line that it leads into."""
    leads_on = True
    for block in blocks[first:]:
        if not (leads_on or (block.is_listed and block.heading == blocks[first].heading)):
            return
        yield from block.sentences[start:]
        last = block.sentences[-1]
        start, leads_on = 0, last.endswith((":", "：")) or bool(ANSWER_LABEL.fullmatch(last))


def _up_to_limit(sentences: Iterable[str]) -> list[str]:
    kept, size = [], 0.0
    for sentence in sentences:
        kept.append(sentence)
        size += len(words(sentence)) / (2 if language_of(sentence) == "zh" else 1)
        if size >= PLACE_WORDS:
            break
    return kept
