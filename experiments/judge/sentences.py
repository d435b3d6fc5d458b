"""Draw real sentences, each with its whole page, from the public corpora."""

import random
import re
from dataclasses import dataclass
from pathlib import Path

import orjson

from leadline.agent.common.records import digest
from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.sentence_index import SentenceIndex
from leadline.agent.common.text.terms import words

CORPORA = {"en": ("hotpotqa", "wildgraph-technology"), "zh": ("cmrc2018",)}
_PROSE = {
    "en": re.compile(r"[A-Z][^|#:/?\"“]{60,220}[a-z\d]\."),
    "zh": re.compile(r"[^|#:/?“「]{22,80}。"),
}
_VERB = re.compile(r" (?:is|was|are|were|has|will|can) ")


@dataclass(frozen=True)
class Sentence:
    text: str
    page: str

    @property
    def key(self) -> str:
        return digest(self.text)[:8]


def draw(data: Path, language: str) -> list[Sentence]:
    """Return one sentence a page, the corpora taking turns, in a fixed random order."""
    drawn = []
    for corpus in CORPORA[language]:
        pages = [orjson.loads(line)["text"] for line in (data / "tasks" / corpus / "corpus.jsonl").open("rb")]
        random.Random(0).shuffle(pages)
        drawn.append([found for page in pages[:300] if (found := _pick(page, language))])
    return list({sentence.key: sentence for turn in zip(*drawn, strict=False) for sentence in turn}.values())


def _pick(page: str, language: str) -> Sentence | None:
    prose = [
        sentence
        for sentence in SentenceIndex([page]).sentences
        if _PROSE[language].fullmatch(sentence)
        and (language_of(sentence) == "zh" if language == "zh" else _VERB.search(sentence))
        and not {"i", "we", "you", "our", "your", "my"}.intersection(words(sentence))
    ]
    return Sentence(min(prose, key=digest), page) if prose else None
