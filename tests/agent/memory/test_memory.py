import asyncio
import json
import re
from datetime import date, timedelta
from pathlib import Path

import pytest

from leadline.agent.memory.layers import Episode, KnownFact, Memory, MemorySettings
from leadline.agent.memory.lookup import look_up
from leadline.agent.memory.update import add_episode, add_fact
from leadline.experiments.loopback.script import message, offered
from support.cli import on, rows, write_rows
from support.faults import asking_for
from support.methods import SMALL, text_of

TODAY = date(2026, 3, 1)
TURNS = [
    "My ferry is the Grey Petrel. Any café?",
    "My ferry is now the Sea Pink. Cars?",
    "What is Quillbase?",
]


def episode(text, days_ago=0):
    return Episode(turn=0, day=TODAY - timedelta(days_ago), text=text)


def recalled(memory, question, /, tokens=1000, **settings):
    return asyncio.run(look_up(memory, question, MemorySettings(**settings), TODAY, tokens))


def keeper(request):
    exchange = text_of(request).rpartition("Exchange: ")[2]
    if "remember_facts" in offered(request):
        ferry = re.findall(r"^My ferry is (?:now )?the (\w+ \w+)", exchange) or ["Invented Name"]
        return message(request, [("remember_facts", {"facts": [{"entity": "my ferry", "value": ferry[0]}]})])
    return None if offered(request) else {"content": exchange.partition(" (Answered")[0]}


def last_prompt(leadline, server, memory, *more):
    tasks = [
        {"question": "How long is my crossing by ferry?", "turns": TURNS},
        {"question": "Who is Marrowby?"},
    ]
    write_rows("tasks.jsonl", tasks)
    write_rows(
        "pages.jsonl",
        [
            {"url": "https://a.test/ferry", "text": "The ferry crossing takes 85 minutes in calm weather."},
            {"url": "https://a.test/db", "text": "Quillbase stores rows, and was made by Marrowby."},
        ],
    )
    server.intercept = keeper
    files = ["dataset=file", "dataset.path=tasks.jsonl", "search.path=pages.jsonl", "parallel.tasks=1"]
    settings = ["agent=react", f"agent.memory={memory}", "agent.max_working_turns=1", "out=run"]
    assert leadline("run", *on(server, *files, *settings, *more)).code == 0
    assert list(rows("run/results.jsonl")[0]["sources"]) == ["https://a.test/ferry"]
    prompts = [text_of(request) for request in asking_for(server, "search")]
    others = [text for text in prompts if "Question: Who is Marrowby" in text]
    assert others and all("earlier in this" not in text for text in others)
    return next(text for text in prompts if "Question: How long" in text)


@pytest.mark.parametrize("memory", ["none", "window"])
def test_a_window_holds_only_the_latest_turns(leadline, server, memory):
    prompt = last_prompt(leadline, server, memory)
    assert "Sea Pink" not in prompt
    assert ("What is Quillbase? (Answered: Quillbase stores rows" in prompt) == (memory == "window")


@pytest.mark.model
def test_layers_bring_back_an_old_turn_and_the_newest_true_value(leadline, server):
    prompt = last_prompt(leadline, server, "layered")
    assert re.findall("Known: (.*)", prompt) == ["my ferry: Sea Pink"]
    assert prompt.index(TURNS[0]) < prompt.index(TURNS[1]) < prompt.index(TURNS[2])


@pytest.mark.model
def test_a_small_model_gets_the_fact_inside_its_question(leadline, server):
    assert "by ferry? (my ferry: Sea Pink)" in last_prompt(leadline, server, "layered", *SMALL)


@pytest.mark.model
def test_episodes_rank_by_meaning_and_halve_in_a_week():
    cycle, cheese = "The user rides a folding bike.", "Callow Blue is a cheese."
    memory = Memory(episodes=(episode(cheese), episode(cycle), episode(cycle, 7)))
    _, new, old = sorted(
        recalled(memory, "What does my bicycle weigh?"),
        key=lambda item: (item.text != cheese, -item.relevance),
    )
    assert old.relevance == pytest.approx(new.relevance / 2)
    assert [item.text for item in recalled(memory, "What does my bicycle weigh?", memory_top_k=1)] == [cycle]


@pytest.mark.model
def test_of_two_duplicates_the_fuller_stays_but_other_figures_are_no_duplicate():
    def kept(old, new):
        return [item.text for item in asyncio.run(add_episode([episode(old)], episode(new), 0.9))]

    full = "The user booked the Sea Pink ferry to Vessary island."
    assert kept(full, "The user booked the Sea Pink ferry to Vessary.") == [full]
    assert len(kept("The user runs Quillbase 2.0.", "The user runs Quillbase 3.0.")) == 2


def test_chinese_entities_are_told_apart():
    facts = []
    for turn, (entity, value) in enumerate(
        [("我的渡轮", "海燕号"), ("家里的猫", "小白"), ("我的渡轮", "石竹号")]
    ):
        facts = asyncio.run(add_fact(facts, KnownFact(turn=turn, day=TODAY, entity=entity, value=value), 0.9))
    assert [item.text for item in recalled(Memory(facts=facts), "我的渡轮要多久")] == ["我的渡轮: 石竹号"]


def test_a_full_prompt_keeps_the_latest_turns():
    memory = Memory()
    for number in range(6):
        memory = memory.after(f"Question {number}?", "# Title\n\nYes [1].\n\nMore.", TODAY)
    texts = [item.text for item in recalled(memory, "And?", tokens=20, memory="window")]
    assert texts == ["Question 4? (Answered: Yes.)", "Question 5? (Answered: Yes.)"]


@pytest.mark.parametrize(
    "agent",
    [
        ["agent=todo"],
        ["agent=react", "agent.memory=window"],
        pytest.param(["agent=react"], marks=pytest.mark.model),
    ],
)
def test_ask_follows_up_without_researching_the_earlier_question_again(leadline, server, agent):
    def ask(question, *more):
        server.requests.clear()
        assert leadline("ask", question, *on(server, *agent, *more), "--conversation", "talk.json").code == 0
        return "\n".join(map(text_of, server.requests))

    ask("Who designed the Tarnwick Bridge?")
    prompts = ask("How long is the bridge?", "out=run")
    assert "Who designed the Tarnwick Bridge? (Answered: The Tarnwick Bridge opened" in prompts
    assert "Question: Who designed" not in prompts
    stored = json.loads(Path("talk.json").read_text())
    assert (len(stored["exchanges"]), stored["searched_for_facts"]) == (2, int(agent == ["agent=react"]))


def test_another_file_is_not_overwritten_as_a_conversation(leadline, server):
    Path("package.json").write_text('{"name": "mine"}')
    outcome = leadline("ask", "Why?", *on(server), "--conversation", "package.json")
    assert (outcome.code, server.calls, Path("package.json").read_text()) == (2, 0, '{"name": "mine"}')
