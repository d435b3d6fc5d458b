"""One question that every agent gets right on a scripted model, until a failure is planted."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import orjson

from leadline.agent.runtime.trace import Span
from leadline.eval import api
from leadline.eval.store.records import Failure
from leadline.experiments.loopback.script import Json, Script, ids_in, message, offered, section_in
from leadline.experiments.loopback.server import LoopbackServer, Raw, completion

FACT = "The Tarnwick Bridge was designed by Ilse Marrowby"
ASIDE = "The crossing carries four lanes of traffic over the strait"
INVENTED = "Gustav Penhallow drew its plans during a voyage to Peru"
GOLD, FERRY, TOLLS, MOTHS = "Tarnwick Bridge designer", "ferry timetable", "toll prices", "copper moths"
PAGES = {
    "bridge": f"{FACT}. {ASIDE}.",
    "history": "Tarnwick grew around a market, and its old wooden bridge burned in a dry summer.",
    "ferry": "The ferry timetable lists six sailings a day in winter and ten in summer.",
    "tolls": "Toll prices rose to three crowns for cars and nine crowns for lorries.",
    "moths": "Copper moths fly at dusk over the limestone springs of the reserve.",
}
TASK = {
    "id": "bridge",
    "question": "Who designed the Tarnwick Bridge?",
    "answers": ["Marrowby"],
    "sources": ["https://example.org/bridge"],
}
_AGENTS = {
    "webweaver": "webweaver.agent.WebWeaver",
    "react": "react.agent.ReAct",
    "rewoo": "rewoo.agent.ReWOO",
    "todo": "todo.Todo",
    "closed_book": "closed_book.ClosedBook",
}

Reply = Callable[[Json], Raw | Json]


@dataclass(frozen=True)
class Swap:
    """Replaces the replies to requests that offer `tool` and hold `having`: `times` of them, after `skip`."""

    tool: str
    reply: Reply
    skip: int = 0
    times: int = 99
    having: str = ""


@dataclass(frozen=True)
class Plant:
    """`at` is the failing step: its number, its name and which of that name, or "next" after the last."""

    name: str
    type: str | None
    agent: str
    at: tuple[str, int] | int | Literal["next"] | None
    swaps: Sequence[Swap] = ()
    queries: Sequence[str] = (GOLD,)
    task: Mapping[str, Any] = field(default_factory=dict)
    settings: Mapping[str, Any] = field(default_factory=dict)


def call(name: str, **arguments: object) -> Reply:
    return lambda request: message(request, [(name, arguments)])


def prose(text: str, finish_reason: str | None = None) -> Reply:
    return lambda request: Raw(completion(request, {"content": text}, finish_reason))


def overflow(_: Json) -> Raw:
    return Raw({"error": {"message": "This model's maximum context length is 8192 tokens."}}, 400)


class Oracle(Script):
    """Searches for `queries` in turn, and writes the answer if the gold page is before it."""

    def __init__(self, queries: Sequence[str]) -> None:
        super().__init__()
        self._queries = list(queries)

    def reply(self, request: Json) -> Json:
        self.terminates = not self._queries
        return super().reply(request) if offered(request) else {"content": f"{FACT}."}

    def on_search(self, text: str, schema: Json) -> list[Json]:
        return [{"gap": "the answer", "query": self._queries.pop(0) if self._queries else "zeppelins"}]

    def on_plan(self, text: str, schema: Json) -> list[Json]:
        return [{"steps": [{"tool": "search", "input": query} for query in self._queries]}]

    def on_plan_tasks(self, text: str, schema: Json) -> list[Json]:
        return [{"tasks": [{"title": query, "intent": query, "query": query} for query in self._queries]}]

    def on_write_outline(self, text: str, schema: Json) -> list[Json]:
        return [{"outline": [{"section_id": "s1", "title": "Background", "citations": ids_in(text)}]}]

    def on_write(self, text: str, schema: Json) -> list[Json]:
        section = section_in(text)
        if gold := re.search(rf"^\[(ev_\d+)\] .*{FACT}", text, re.MULTILINE):
            sentence = FACT if section == "answer" else ASIDE
            return [{"section_id": section, "content": f"{sentence} [{gold[1]}]."}]
        return [{"section_id": section, "content": "The sources do not answer this question."}]


def diagnosed(plant: Plant, server: LoopbackServer, folder: Path) -> tuple[Failure | None, int | None]:
    """Run the plant, and return the run's diagnosis and the number of the step where it was planted."""
    folder.mkdir(parents=True)
    pages = [{"url": f"https://example.org/{name}", "text": text} for name, text in PAGES.items()]
    (folder / "corpus.jsonl").write_bytes(b"\n".join(map(orjson.dumps, pages)))
    (folder / "tasks.jsonl").write_bytes(orjson.dumps({**TASK, **plant.task}))
    seen: Counter[int] = Counter()

    def intercept(request: Json) -> Raw | Json | None:
        for place, swap in enumerate(plant.swaps):
            if swap.tool in (offered(request) or ["say"]) and swap.having in str(request):
                seen[place] += 1
                if swap.skip < seen[place] <= swap.skip + swap.times:
                    return swap.reply(request)
        return None

    server.script, server.intercept = Oracle(plant.queries), intercept
    agent = {"_target_": f"leadline.agent.methods.{_AGENTS[plant.agent]}", **plant.settings.get("agent", {})}
    if plant.agent == "webweaver":
        agent = {"self_check": False, "min_citations": 1, "retrieve": "always"} | agent
    settings = {
        **plant.settings,
        "agent": agent,
        "model": {"name": "scripted", "base_url": server.url, **plant.settings.get("model", {})},
        "dataset": {"_target_": "leadline.eval.data.local.FileDataset", "path": folder},
        "judge": {"_target_": "leadline.eval.judges.lexical.LexicalJudge"},
        "out": folder / "run",
    }
    run = api.run(api.Settings.parse(settings))
    (score,) = run.scores
    with run.journal() as journal:
        return score.failure, _step_number(plant, journal.trace(*score.key))


def _step_number(plant: Plant, spans: Sequence[Span]) -> int | None:
    steps = [span for span in spans if span.kind == "step"]
    if isinstance(plant.at, tuple):
        return [span.step for span in steps if span.name == plant.at[0]][plant.at[1] - 1]
    return len(steps) + 1 if plant.at == "next" else plant.at
