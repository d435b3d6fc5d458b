"""Planted failures that were written after the rules were fixed. Do not change a rule to suit them."""

from leadline.experiments.diagnosis.development import (
    ANSWER,
    CUT,
    DEADLINE,
    INVENTS,
    POINTS,
    REPAIRED,
    SCHEMA,
    SEARCH_1,
    SEARCH_2,
    SLOW,
    STRAYS,
    WRITE,
)
from leadline.experiments.diagnosis.world import (
    FACT,
    FERRY,
    GOLD,
    INVENTED,
    MOTHS,
    TOLLS,
    Plant,
    Swap,
    call,
    overflow,
    prose,
)
from leadline.experiments.loopback.server import HANG

LATE = [FERRY, TOLLS, GOLD]
HOPS = {"answers": ["three crowns"], "sources": ["https://example.org/bridge", "https://example.org/tolls"]}
SUM = [{"tool": "search", "input": GOLD}, {"tool": "calculator", "input": "4 / 0"}]

# fmt: off
PLANTS = [
    Plant("subtask with no query", "parameter", "todo", 1,
          [Swap("plan_tasks", call("plan_tasks", tasks=[{"title": "A"}]))]),
    Plant("names a missing step", "parameter", "rewoo", 1,
          [Swap("plan", call("plan", steps=[{"tool": "search", "input": "#E9"}]))]),
    Plant("broken JSON", "parameter", "react", 3,
          [Swap("search", prose('{"calls": [{"name'), skip=2)], LATE, settings=SCHEMA),
    Plant("empty second outline", "parameter", "webweaver", 4,
          [Swap("write_outline", call("write_outline", outline=[]), skip=1)], [FERRY, GOLD]),
    Plant("division by zero", "parameter", "rewoo", ("calculator", 1),
          [Swap("plan", call("plan", steps=SUM))], task={"answers": ["2 each way"]}),

    Plant("unknown planning tool", "selection", "todo", 1, [Swap("plan_tasks", call("make_list", items=[]))]),
    Plant("outlines when asked to search", "selection", "webweaver", 3,
          [Swap("search", call("write_outline", outline=[{"title": "A", "citations": []}]), skip=1)], LATE),
    Plant("unknown tool for the report", "selection", "rewoo", WRITE,
          [Swap("write", call("publish", text="x"))], LATE),
    Plant("only calculates", "selection", "react", 1,
          [Swap("search", call("calculator", expression="3*3"), times=1),
          Swap("search", call("calculator", expression="4*4"), times=1)], []),
    Plant("retrieves when asked to write", "selection", "webweaver", 5,
          [Swap("write", call("retrieve", citation_ids=["ev_1"]), having=ANSWER)]),

    Plant("plan hangs", "timeout", "todo", 1, [Swap("plan_tasks", lambda _: HANG)], settings=DEADLINE),
    Plant("reader hangs", "timeout", "react", SEARCH_2,
          [Swap("record_evidence", lambda _: HANG, having=FACT)], [FERRY, GOLD], settings=DEADLINE),
    Plant("hangs with no tools", "timeout", "closed_book", WRITE, [Swap("say", lambda _: HANG)],
          settings=DEADLINE),
    Plant("slow page, found second", "timeout", "rewoo", SEARCH_2, queries=[MOTHS, GOLD, TOLLS],
          settings=SLOW | {"faults": {"tools": ["read"], "slow_rate": 1}}),
    Plant("every search is slow", "timeout", "rewoo", SEARCH_1, queries=LATE,
          settings=SLOW | {"faults": {"slow_rate": 1}}),

    Plant("wrong name after a repair", "hallucination", "webweaver", WRITE,
          [REPAIRED,
          Swap("write", prose("The Tarnwick Bridge was designed by Ilse Penhallow [ev_1]."), having=ANSWER)]),
    Plant("wrong figure", "hallucination", "react", WRITE,
          [Swap("write", prose("The crossing carries 12 lanes of traffic over the strait [ev_1]."))],
          task={"answers": ["four"]}),
    Plant("invented in a summary, and copied", "hallucination", "todo", ("summarise", 1),
          [Swap("write", prose(f"{INVENTED} [ev_1]."))]),
    Plant("unanswerable, late", "hallucination", "webweaver", WRITE, queries=LATE,
          task={"answerable": False, "answers": []}),
    Plant("invented with no citation", "hallucination", "rewoo", WRITE,
          [Swap("write", prose(f"{INVENTED}."))], LATE),

    Plant("three wrong rounds", "retrieval", "webweaver", ("search", 3), queries=[MOTHS, TOLLS, FERRY]),
    Plant("second hop missed, then a guess", "retrieval", "react", SEARCH_2, [INVENTS], [GOLD, MOTHS],
          task=HOPS),
    Plant("wrong plan after a repair", "retrieval", "rewoo", SEARCH_2,
          [Swap("plan", call("plan", steps=[]), times=2)], [TOLLS, MOTHS]),
    Plant("no hits for any subtask", "retrieval", "todo", SEARCH_2, queries=["zebras", "yaks"]),
    Plant("no gold named, distractor read", "retrieval", "react", SEARCH_1, queries=["wooden market"],
          task={"sources": []}),

    Plant("strays after a repair", "omission", "react", WRITE, [REPAIRED, STRAYS]),
    Plant("hit not opened, first of three", "omission", "todo", SEARCH_1,
          [Swap("choose_pages", call("choose_pages", results=[2]))], [GOLD, FERRY, MOTHS]),
    Plant("writer fetches another page", "omission", "webweaver", ("retrieve", 1),
          [Swap("retrieve", call("retrieve", citation_ids=["ev_1"])),
          Swap("write", prose("The ferry timetable lists six sailings a day [ev_1]."))], [FERRY, GOLD]),
    Plant("second hop read, not used", "omission", "rewoo", WRITE, queries=[GOLD, TOLLS], task=HOPS),
    Plant("key point left out of the merge", "omission", "todo", WRITE, task=POINTS),

    Plant("plan overflows", "context", "rewoo", 1, [Swap("plan", overflow)]),
    Plant("second search cut off", "context", "webweaver", 3,
          [Swap("search", prose('{"gap": "the', "length"), skip=1)], LATE),
    Plant("merge cut off", "context", "todo", WRITE, [Swap("write", CUT, having=ANSWER)]),
    Plant("overflows with no tools", "context", "closed_book", WRITE, [Swap("say", overflow)]),
    Plant("report cut off after a repair", "context", "react", WRITE, [REPAIRED, Swap("write", CUT)],
          [GOLD, MOTHS]),

    Plant("plans one search four times", "loop", "rewoo", SEARCH_2, queries=[TOLLS] * 4),
    Plant("stuck on the third search", "loop", "react", ("search", 4), queries=[FERRY, TOLLS, *[MOTHS] * 6]),
    Plant("goes back to the first search", "loop", "webweaver", ("search", 3),
          queries=[MOTHS, FERRY, MOTHS, GOLD]),
    Plant("three steps allowed", "loop", "react", ("search", 3), queries=[MOTHS, *LATE],
          settings={"agent": {"max_steps": 3}}),
    Plant("token cap in the first search", "loop", "react", SEARCH_1, settings={"limits": {"tokens": 20}}),
]
# fmt: on
