"""Turns exchanges into episodes and facts, with the reader's model."""

from collections.abc import Sequence

from pydantic import Field

from leadline.agent.common.text.terms import terms
from leadline.agent.dialogue.actions import Action, Arguments
from leadline.agent.dialogue.formats import Example, system, user
from leadline.agent.dialogue.turns import UnusableReply, ask
from leadline.agent.evidence.bank import MemoryBank, one_line
from leadline.agent.evidence.strategy import choose_prompter, choose_reader
from leadline.agent.inference.similarity import meanings
from leadline.agent.memory.layers import Episode, Exchange, KnownFact, Memory, MemorySettings
from leadline.agent.runtime.session import Session

_KEYS_SHOWN = 30
_LONGEST_EPISODE = 500


class Statement(Arguments):
    entity: str = Field(description="What the fact is about, such as: the user's car.")
    value: str = Field(description="Its present value, in the words of the exchange.")


class RememberFacts(Action):
    """Record the lasting facts, if there are any."""

    name = "remember_facts"
    facts: list[Statement]


async def update_memory(session: Session, memory: Memory, settings: MemorySettings) -> Memory:
    """Call it before a question, not after, so that a conversation's last question needs no update."""
    facts, episodes = list(memory.facts), list(memory.episodes)
    for exchange in memory.exchanges[memory.searched_for_facts :]:
        for fact in await _extract_facts(session, exchange, facts):
            facts = await add_fact(facts, fact, settings.duplicate_similarity)
    summarised = max(len(memory.exchanges) - settings.max_working_turns, memory.summarised)
    for exchange in memory.exchanges[memory.summarised : summarised]:
        episode = await _make_episode(session, exchange)
        episodes = await add_episode(episodes, episode, settings.duplicate_similarity)
    return Memory(
        exchanges=memory.exchanges,
        episodes=tuple(episodes),
        facts=tuple(facts),
        summarised=summarised,
        searched_for_facts=len(memory.exchanges),
    )


async def add_fact(facts: Sequence[KnownFact], new: KnownFact, threshold: float) -> list[KnownFact]:
    """A new value overwrites the old one of the same entity."""
    same = await _are_similar(new.entity, [fact.entity for fact in facts], threshold)
    return [*(fact for fact, overwritten in zip(facts, same, strict=True) if not overwritten), new]


async def add_episode(episodes: Sequence[Episode], new: Episode, threshold: float) -> list[Episode]:
    """Of duplicates, the one with the most distinct terms stays, and is as recent as the newest."""
    same = await _are_similar(new.text, [episode.text for episode in episodes], threshold)
    texts = [new.text, *(episode.text for episode, twin in zip(episodes, same, strict=True) if twin)]
    kept = new.model_copy(update={"text": max(texts, key=lambda text: len(set(terms(text))))})
    return [*(episode for episode, twin in zip(episodes, same, strict=True) if not twin), kept]


async def _are_similar(text: str, others: Sequence[str], threshold: float) -> list[bool]:
    one, *rest = await meanings([text, *others])
    return [one.similarity(other) >= threshold and one.same_figures(other) for other in rest]


async def _extract_facts(session: Session, exchange: Exchange, known: Sequence[KnownFact]) -> list[KnownFact]:
    prompter = choose_prompter(session, "reader")
    most = prompter.most_facts
    keys = [fact.entity for fact in known[-_KEYS_SHOWN:]]
    example = RememberFacts(facts=[Statement(entity="my boat", value="Tarn Skiff")])
    try:
        found = await ask(
            session,
            "reader",
            [
                system(prompter.render("memory/facts_system")),
                user(prompter.render("memory/facts", exchange=exchange.text, keys=keys)),
            ],
            RememberFacts,
            narrow=prompter.narrow(RememberFacts, {"properties": {"facts": {"maxItems": most}}}),
            examples=[Example(prompter.render("memory/facts_example"), [example])],
        )
    except UnusableReply:
        return []
    said = set(terms(exchange.text))
    return [
        KnownFact(
            turn=exchange.turn, day=exchange.day, entity=one_line(fact.entity), value=one_line(fact.value)
        )
        for fact in found.facts[:most]
        # An invented value would overwrite a true one.
        if fact.entity and (value := set(terms(fact.value))) and len(value & said) * 2 > len(value)
    ]


async def _make_episode(session: Session, exchange: Exchange) -> Episode:
    text = await choose_reader(session, exchange.text, MemoryBank()).summarise(exchange.text)
    return Episode(turn=exchange.turn, day=exchange.day, text=one_line(text)[:_LONGEST_EPISODE])
