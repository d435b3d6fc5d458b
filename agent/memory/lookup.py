"""Chooses the memories that go into the next question's prompt."""

from dataclasses import dataclass
from datetime import date

from leadline.agent.common.text.terms import estimate_tokens
from leadline.agent.inference.similarity import meanings
from leadline.agent.memory.layers import Memory, MemorySettings

_WEIGHTS = {"working": 1.0, "semantic": 0.9, "episodic": 0.7}
_RELATED = 0.25  # the similarity at which a fact's entity matches a question that does not name it


@dataclass(frozen=True)
class Recalled:
    layer: str
    turn: int
    text: str
    relevance: float


async def look_up(
    memory: Memory, question: str, settings: MemorySettings, today: date, tokens: int
) -> list[Recalled]:
    """Return the highest-scoring items that fit in `tokens`, oldest first."""
    window = memory.exchanges[-settings.max_working_turns :]
    found = [
        Recalled("working", item.turn, item.text, 1 / (1 + back)) for back, item in enumerate(window[::-1])
    ]
    if settings.memory == "layered":
        found = await _from_all_layers(memory, question, settings, today, found)
    kept: list[Recalled] = []
    for item in sorted(found, key=lambda item: -_WEIGHTS[item.layer] * item.relevance):
        tokens -= (cost := estimate_tokens(item.text))
        if tokens >= 0 or not kept:
            kept.append(item)
        else:
            tokens += cost
    return sorted(kept, key=lambda item: (item.turn, item.layer == "semantic"))


async def _from_all_layers(
    memory: Memory, question: str, settings: MemorySettings, today: date, working: list[Recalled]
) -> list[Recalled]:
    [asked] = await meanings([question])
    working = [
        Recalled(item.layer, item.turn, item.text, max(item.relevance, asked.similarity(meaning)))
        for item, meaning in zip(working, await meanings([item.text for item in working]), strict=True)
    ]
    episodes = []
    for episode, meaning in zip(
        memory.episodes, await meanings([e.text for e in memory.episodes]), strict=True
    ):
        decay = 0.5 ** (episode.age_days(len(memory.exchanges), today) / settings.half_life_days)
        episodes.append(Recalled("episodic", episode.turn, episode.text, asked.similarity(meaning) * decay))
    facts = []
    for fact, entity in zip(memory.facts, await meanings([f.entity for f in memory.facts]), strict=True):
        named = len(entity.terms & asked.terms) / (len(entity.terms) or 1)
        if (match := max(named, asked.similarity(entity))) >= _RELATED:
            facts.append(Recalled("semantic", fact.turn, fact.text, match))

    def best(items: list[Recalled]) -> list[Recalled]:
        return sorted(items, key=lambda item: (-item.relevance, -item.turn))[: settings.memory_top_k]

    return [*working, *best(episodes), *best(facts)]
