"""From lines to paragraphs, and from a masked paragraph to its sentences and their citations."""

import re
from bisect import bisect_left, bisect_right
from dataclasses import dataclass, replace
from itertools import accumulate
from operator import attrgetter

from leadline.agent.common.text.sentences import split_sentences
from leadline.eval.claims.inline import CITE, LINK_CLOSE, LINK_OPEN, STYLE, Cite, MaskedText
from leadline.eval.claims.lines import BAR_IN_CELL, Line, LineKind

_SOURCE_WORD = (
    r"(?:(?i:(?:data )?sources?|url|link|see(?: also)?|via|cf\.|e\.g\.|refs?\.?)"
    r"|(?:资料|数据)?来源|参见|详见|见)"
)
_LINK = r"\x02++[^\x01-\x03]*+\x03++"
_CITATIONS = rf"(?:\x01++|{_LINK})(?:(?:[\s\x00,;，；、]|and\b)*+(?:\x01++|{_LINK}))*+"
_ASIDE = re.compile(
    r"[(（\[【]"  # a pattern that opens with one set of characters is searched for much faster
    rf"(?:[\s\x00]*+(?:{_SOURCE_WORD}[:：,]?[\s\x00]*+)?{_CITATIONS}(?:, \d{{4}})?[\s\x00]*+[)）\]】]"
    r"|(?<=[(（])(?:Sources?|来源)[:：][^()（）\x01]{0,80}+\x01++[)）])"
)
_AFTERWORD = re.compile(
    rf"[\s\x00]*+(?:{_SOURCE_WORD}\x00*+[:：][\s\x00]*+{_CITATIONS}[.。]?"
    rf"|(?<=.){_CITATIONS}(?=[\s\x00.。]*+$| [A-Z][a-z]*+ [a-z]))"
)
_STOP_AND_AFTERWORD = re.compile(rf"[.!?。！？](?={_AFTERWORD.pattern})")
_WRAPPERS = (STYLE, "^")
_VERB = re.compile(" [a-z]")
_WORD_START = re.compile(r"[A-Za-z\d(]")
_RUN_OF_MARKERS = re.compile(r"\x01\x01*+(?:[ \x00]*+[,;，；、–-]?[ \x00]*+\x01++)*+")
_CITED = re.compile(r"[\x01-\x03]")
# A citation beside a full stop settles what an abbreviation leaves open: "in the U.S. [1] Profits fell".
_CITED_STOP = re.compile(
    r"\x01(?:(?<=\.\x01)\x01*+(?:\.(?!\S) ?| (?=[A-Z]))|(?<!\x01\x01)\x01*+\.[\"”)\x00]*+ )"
)
_VISIBLE = re.compile(r"[^\x01]+")
_ENDS_A_THOUGHT = re.compile(r"(?:[\]】:：]|\*\*|\]\([^()]*\)\)?|://\S*)$")
SOURCE_COLUMN = re.compile(
    r"(?i)(?:key )?(?:source|ref|reference|citation|link|url|snippet(?= id))(?: id)?(?:s|\(s\))?\.?"
    r"|(?:资料|数据)?来源|出处|参考文献|链接"
)
_WRAPPED_LINE_CHARS = 50


@dataclass(slots=True)
class Sentence:
    text: str
    start: int
    end: int
    cites: list[Cite]
    cells: tuple[tuple[str, str], ...] = ()


def join_wrapped(markdown: str, lines: list[Line]) -> list[Line]:
    """Join lines that were wrapped in mid-sentence. Offsets hold, since line breaks become filler."""
    groups: list[list[Line]] = []
    for line in lines:
        if groups and _is_wrapped(markdown, groups[-1][-1], line):
            groups[-1].append(line)
        else:
            groups.append([line])
    return [_join_lines(group) if len(group) > 1 else group[0] for group in groups]


def _is_wrapped(markdown: str, above: Line, line: Line) -> bool:
    if line.kind is not LineKind.TEXT or above.kind not in (LineKind.TEXT, LineKind.ITEM):
        return False
    if line.line_start != above.line_end or markdown.startswith("  ", above.end) or above.text.endswith("\\"):
        return False
    if line.text[:1].islower() or above.text.endswith((",", "，", "、")):
        return True
    is_full = len(above.text[:_WRAPPED_LINE_CHARS].encode(errors="replace")) >= _WRAPPED_LINE_CHARS
    ends_on_small_word = re.search(r" (?:the|an?|of|in|by|to|and|at|for|with|from|is|was)$", above.text[-6:])
    continues = is_full or bool(ends_on_small_word)
    return continues and not line.text.startswith("**") and not _ENDS_A_THOUGHT.search(above.text[-300:])


def _join_lines(group: list[Line]) -> Line:
    parts = [group[0].text]
    for above, line in zip(group, group[1:], strict=False):  # noqa: RUF007
        space = "" if min(above.text[-1:], line.text[:1]) >= "\u3000" else " "
        parts += [space.ljust(line.start - above.end, "\x00"), line.text]
    return replace(group[0], text="".join(parts), line_end=group[-1].line_end)


def hide_asides(masked: MaskedText) -> None:
    """Mask what is there only for citations: "([title](URL))", "Source: URL", and the commas between."""
    if not masked.cites:
        return
    mask = _ASIDE.sub(_as_citation, masked.mask)
    if LINK_OPEN in mask or ":" in mask or "：" in mask:
        mask = _hide_source_notes(mask)
    parts = []
    position = 0
    subjects: dict[int, int] = {}
    for run in _RUN_OF_MARKERS.finditer(mask):
        before, end = mask[position : run.start()], run.end()
        if before.endswith(_WRAPPERS) and mask.startswith(before[-1], end):  # **[1]**, <sup>[1]</sup>, ^[1]^
            closers = mask[end : end + len("</sup>")]
            before, end = before.rstrip(before[-1]), end + len(closers) - len(closers.lstrip(before[-1]))
        following = mask[end : end + 2]
        gap = ""
        if (
            before.endswith(". ")
            and _VERB.match(following)
            and split_sentences(before[-30:] + "X")[-1] == "X"
        ):
            # In "It is old. [2] shows why", the marker opens the next sentence.
            subjects |= dict.fromkeys(
                range(masked.start + run.start(), masked.start + end), masked.start + end + 2
            )
            before = before[:-1] + "\n"
        elif not _WORD_START.match(following):
            before = before.rstrip(" \u00a0")
        elif before.endswith("."):
            gap = " "
        parts += [before, gap.rjust(end - position - len(before), CITE)]
        position = end
    masked.mask = "".join(parts) + mask[position:]
    if subjects:
        masked.cites = [replace(cite, start=subjects.get(cite.start, cite.start)) for cite in masked.cites]


def _hide_source_notes(mask: str) -> str:
    """One opens the paragraph, or follows the end of a sentence."""
    parts = []
    position = 0
    for start in (0, *(stop.end() for stop in _STOP_AND_AFTERWORD.finditer(mask))):
        if start >= position and (found := _AFTERWORD.match(mask, start)):
            parts += [mask[position:start], _as_citation(found)]
            position = found.end()
    return "".join(parts) + mask[position:]


def _as_citation(found: re.Match[str]) -> str:
    return CITE * len(found[0])


def one_citation_filler(mask: str) -> str:
    """A pattern finds one character several times faster than any of a set."""
    return mask.replace(LINK_OPEN, CITE).replace(LINK_CLOSE, CITE)


def _one_filler(mask: str) -> str:
    return one_citation_filler(mask).replace(STYLE, CITE)


def unmasked_text(mask: str) -> str:
    return _one_line("".join(_VISIBLE.findall(_one_filler(mask))))


def _one_line(text: str) -> str:
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def sentences_of(masked: MaskedText) -> list[Sentence]:
    """A citation goes to the last sentence that starts before it, so one after a full stop looks back."""
    runs = list(_VISIBLE.finditer(_one_filler(_CITED_STOP.sub(_end_line, masked.mask))))
    texts = [run[0] for run in runs]
    plain, run_starts = "".join(texts), [0, *accumulate(map(len, texts))]

    def offset_of(position: int) -> int:
        run = bisect_right(run_starts, position) - 1
        return masked.start + runs[run].start() + position - run_starts[run]

    sentences = []
    position = 0
    for text in split_sentences(plain):
        start = plain.index(text, position)
        position = start + len(text)
        if text[0].isalnum() or any(map(str.isalnum, text)):
            sentences.append(Sentence(_one_line(text), offset_of(start), offset_of(position - 1) + 1, []))
    if not sentences or not masked.cites:
        return sentences
    starts = [sentence.start for sentence in sentences]
    for cite in sorted(masked.cites, key=attrgetter("start")):
        last = max(bisect_left(starts, cite.end if cite.wraps_text else cite.start) - 1, 0)
        first = max(bisect_right(starts, cite.start) - 1, 0) if cite.wraps_text else last
        if first < last and sentences[first].end <= cite.start:
            first += 1
        for sentence in sentences[first : last + 1]:
            sentence.cites.append(cite)
        sentences[last].end = max(sentences[last].end, cite.end)
    return sentences


def _end_line(stop: re.Match[str]) -> str:
    if stop.string[stop.start() - 1] == ".":  # "D.C. [1]." needs no second stop
        return "\n".rjust(len(stop[0]), CITE)
    return stop[0][:-1] + "\n"


def cells_of(masked: MaskedText, source: str) -> list[str]:
    """Split a table row at the bars that are not escaped."""
    mask = masked.mask
    if "\\|" in source:
        mask = "".join(
            m if m != "|" or source[i - 1 : i] != "\\" else BAR_IN_CELL for i, m in enumerate(mask)
        )
    return [unmasked_text(cell).replace(BAR_IN_CELL, "|") for cell in mask.removeprefix("|").split("|")]


def row_sentence(masked: MaskedText, source: str, header: list[str]) -> list[Sentence]:
    """Read a table row as "Column: value; column: value", which can be judged without the table."""
    facts = []
    cited_columns = {
        column for column, cell in enumerate(masked.mask.removeprefix("|").split("|")) if _CITED.search(cell)
    }
    for column, cell in enumerate(cells_of(masked, source)):
        name = header[column][:80] if column < len(header) else ""
        only_cites = column in cited_columns and SOURCE_COLUMN.fullmatch(name) and len(cell) < 80
        if cell.strip("-–— ") and not only_cites:
            facts.append((name, cell))
    end = masked.start + len(masked.mask)
    text = "; ".join(f"{name}: {cell}" if name else cell for name, cell in facts)
    return [Sentence(text, masked.start, end, list(masked.cites), tuple(facts))] if facts else []
