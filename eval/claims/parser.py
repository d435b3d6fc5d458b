"""Claims and their citations, read from any Markdown report without a model."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from leadline.agent.common.text.abstention import is_abstention, opens_by_abstaining
from leadline.agent.common.text.sentences import STOPS
from leadline.agent.common.text.terms import STOP_WORDS, words
from leadline.agent.errors import InputError
from leadline.eval.claims.asides import hide_asides
from leadline.eval.claims.contents import find_contents
from leadline.eval.claims.context import Context, Position
from leadline.eval.claims.inline import CITE, Cite, MaskedText, mask_markup
from leadline.eval.claims.lines import GIVES_ANSWER, Line, LineKind, read_lines
from leadline.eval.claims.markers import spaces_its_markers
from leadline.eval.claims.paragraphs import (
    Sentence,
    cells_of,
    join_wrapped,
    one_citation_filler,
    row_sentence,
    sentences_of,
    unmasked_text,
)
from leadline.eval.claims.references import References, find_references, split_run_on_lists
from leadline.eval.claims.unbracketed import mark_unbracketed
from leadline.eval.claims.urls import url_key

MAX_REPORT_CHARS = 2_000_000

_CONTROLS = tuple(map(chr, range(9)))
_UNREAD = (LineKind.CODE, LineKind.RULE)
_CITATION_FILLER = re.compile(r"\x01\x01*")
_ALL_BOLD = re.compile(r"(\*\*|__)(?:(?!\1).){1,120}(?<![.。!！])\1[:：]?|<(b|strong)>[^<]{1,120}</\2>")
_BOLD_OPENING = re.compile(r"(\*\*|__)([^*_]{1,80})\1")
_FIRST_DOCUMENT = re.compile(r"cite index=.(?:[\d:, -]{0,40}, ?)?0-")  # Claude counts documents from 0
_LABEL_WORDS = 6


@dataclass(frozen=True, slots=True)
class Claim:
    """A sentence, list item or table row. `markdown[start:end]` is where it stands, markers included."""

    text: str
    urls: tuple[str, ...]
    dangling: tuple[str, ...]
    abstention: bool
    start: int
    end: int
    context: Context


@dataclass(frozen=True, slots=True)
class ParsedReport:
    claims: tuple[Claim, ...]
    listed_urls: tuple[str, ...]
    uncited_references: tuple[str, ...]
    has_numbered_list: bool
    dangling_markers: int
    prose: str
    cleaned: str
    abstains: bool


def parse_report(markdown: str, references: Mapping[str, str] | None = None) -> ParsedReport:
    """Read a report. `references` maps markers, such as "1", to URLs where the list lives elsewhere."""
    if len(markdown) > MAX_REPORT_CHARS:
        raise InputError(
            f"The report has {len(markdown):,} characters, and the limit is {MAX_REPORT_CHARS:,}. "
            "Check that it holds one report and no embedded files, or split it."
        )
    for control in _CONTROLS:
        markdown = markdown.replace(control, " ")
    markdown = markdown.replace("(cite index=", "<cite index=")  # as some copies spell the tag
    lines = split_run_on_lists(read_lines(markdown))
    listed = find_references(lines, references or {})
    body = [line for i, line in enumerate(lines) if i not in listed.lines and line.kind not in _UNREAD]
    blocks = join_wrapped(markdown, body)
    if _FIRST_DOCUMENT.search(markdown):
        listed.count_from_zero()
    is_spaced = spaces_its_markers(markdown)
    masks = [mask_markup(block.text, block.start, listed.targets, is_spaced) for block in blocks]
    mark_unbracketed(blocks, masks, listed)
    hide_asides(blocks, masks)

    sentences, prose = _read_blocks(blocks, masks)
    claims = tuple([_claim(sentence, context, listed) for sentence, context in sentences])
    listed_urls = tuple(
        dict.fromkeys(filter(None, [*(e.url for e in listed.entries), *(references or {}).values()]))
    )
    cited = {url for masked in masks for cite in masked.cites for _, url in _targets(cite, listed) if url}
    cited_keys = set() if cited.issuperset(listed_urls) else set(map(url_key, cited))
    return ParsedReport(
        claims=claims,
        listed_urls=listed_urls,
        uncited_references=tuple(u for u in listed_urls if u not in cited and url_key(u) not in cited_keys),
        has_numbered_list=any(entry.labels for entry in listed.entries),
        dangling_markers=sum(len(claim.dangling) for claim in claims),
        prose=prose,
        cleaned=_clean_report(markdown, masks, [lines[i] for i in listed.lines]),
        abstains=opens_by_abstaining([claim.text for claim in claims[:3]]),
    )


def _read_blocks(blocks: list[Line], masks: list[MaskedText]) -> tuple[list[tuple[Sentence, Context]], str]:
    """Return the sentences that are claims, and the prose."""
    claims: list[tuple[Sentence, Context]] = []
    position = Position()
    prose: list[str] = []
    header: list[str] = []
    contents = find_contents(blocks, masks)
    for index, (block, masked) in enumerate(zip(blocks, masks, strict=True)):
        if block.kind is not LineKind.TABLE_ROW:
            header = cells_of(masked, block.text) if block.kind is LineKind.TABLE_HEAD else []
        is_last = block is blocks[-1]
        if block.kind is LineKind.HEADING:
            position.start_section(unmasked_text(masked.mask))
        if block.kind in (LineKind.HEADING, LineKind.TABLE_HEAD) or index in contents:
            continue
        if not is_last and _is_bold_title(block, masked, blocks[index - 1].text if index else ""):
            if index == 0 and len(words(block.text)) <= 4:  # perhaps the answer, as in "**Paris**"
                prose.append(unmasked_text(masked.mask))
            position.start_section(unmasked_text(masked.mask))
            continue
        found = (
            row_sentence(masked, block.text, header)
            if block.kind is LineKind.TABLE_ROW
            else sentences_of(masked)
        )
        if found:
            prose.append(" ".join([sentence.text for sentence in found]))
        elif claims:  # citations on a line of their own
            claims[-1][0].cites += masked.cites
        has_label = bool(found) and not (is_last and len(found) == 1) and _is_bold_label(block, found[0])
        position.start_block(block, found.pop(0).text.rstrip(".。:：") if has_label else "")
        placed = [(sentence, position.read(sentence.text, sentence.cells)) for sentence in found]
        if found and not is_last and _announces(block, found[-1], is_alone=len(found) == 1 and not has_label):
            placed.pop()
        claims += placed
    return claims, "\n".join(prose)


def _is_bold_title(block: Line, masked: MaskedText, above: str) -> bool:
    if above.endswith((":", "：")) and any(map(str.isdigit, block.text[5:])):
        return False  # "The total is:" and a bold figure
    is_bold = block.kind is LineKind.TEXT and not masked.cites and _ALL_BOLD.fullmatch(block.text)
    return bool(is_bold) and not GIVES_ANSWER.match(block.text) and not is_abstention(block.text.strip("*_"))


def _is_bold_label(block: Line, first: Sentence) -> bool:
    """Tell whether a block opens with a few bold words that name its subject, as in "**Controls.** It has"."""
    bold = _BOLD_OPENING.match(block.text)
    if not bold or first.cites or bold[2].rstrip(".。:：") != first.text.rstrip(".。:："):
        return False
    is_short = len(words(first.text)) <= _LABEL_WORDS * (1 if first.text.isascii() else 2)
    return is_short and not any(map(str.isdigit, first.text)) and not is_abstention(first.text)


def _announces(block: Line, last: Sentence, is_alone: bool) -> bool:
    """Tell whether a block's last sentence only leads into what follows, as "Key findings:" does."""
    text = last.text
    if (
        last.cites
        or (text[-1] in STOPS and text[-1] not in "?？")
        or block.kind is LineKind.TABLE_ROW
        or is_abstention(text)
    ):
        return False
    if text[-1] in ":：":
        return True
    if not is_alone or len(text) > 80 or block.kind is not LineKind.TEXT or ":" in text or "：" in text:
        return False
    is_title_case = all(word[0].isupper() or word in STOP_WORDS or word == "&" for word in text.split())
    return is_title_case or len(words(text)) <= 2


def _targets(cite: Cite, listed: References) -> list[tuple[str, str | None]]:
    if cite.url:
        return [("", cite.url)]
    return [(label, listed.resolve(label, cite.start)) for label in cite.labels]


def _claim(sentence: Sentence, context: Context, listed: References) -> Claim:
    urls: dict[str, None] = {}
    dangling: dict[str, None] = {}
    for cite in sentence.cites:
        for label, url in _targets(cite, listed):
            (urls if url else dangling)[url or label] = None
    # A sentence that cites is always judged, or a stock phrase could shield any assertion.
    abstention = not (urls or dangling) and is_abstention(sentence.text)
    return Claim(
        sentence.text, tuple(urls), tuple(dangling), abstention, sentence.start, sentence.end, context
    )


def _clean_report(markdown: str, masks: list[MaskedText], list_lines: list[Line]) -> str:
    cuts = [(line.line_start, line.line_end) for line in list_lines]
    for masked in masks:
        mask, offset = one_citation_filler(masked.mask), masked.start
        if CITE in mask:
            cuts += [(offset + run.start(), offset + run.end()) for run in _CITATION_FILLER.finditer(mask)]
    kept = []
    position = 0
    for start, end in sorted(cuts):
        kept.append(markdown[position:start])
        position = end
    return re.sub(r"\n\n\n+", "\n\n", "".join(kept) + markdown[position:]).strip()
