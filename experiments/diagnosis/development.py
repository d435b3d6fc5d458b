"""The planted failures that the rules were written against. The tests run them too."""

from leadline.experiments.diagnosis.world import (
    ASIDE,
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

ANSWER = "['answer']"  # is in the request for the opening
WRITE, SEARCH_1, SEARCH_2 = ("write", 1), ("search", 1), ("search", 2)
INVENTS = Swap("write", prose(f"{INVENTED} [ev_1]."), having=ANSWER)
STRAYS = Swap("write", prose(f"{ASIDE} [ev_1]."), having=ANSWER)
MENDED = Swap("search", call("search", top_k="many"), times=2)
SLOW = {"limits": {"tool_timeout_s": 0.02, "tool_attempts": 1}}

# fmt: off
PLANTS = [
    *(Plant("right", None, agent, None) for agent in ("webweaver", "react", "rewoo", "todo", "closed_book")),
    Plant("right after repairs", None, "webweaver", None, [MENDED]),

    Plant("no query", "parameter", "webweaver", "next", [Swap("search", call("search", top_k=3))]),
    Plant("outline is a string", "parameter", "webweaver", "next",
          [Swap("write_outline", call("write_outline", outline="all"))]),
    Plant("bad second search", "parameter", "react", 2,
          [Swap("search", call("search", query=[1]), skip=1)], [FERRY, GOLD]),
    Plant("cyclic plan", "parameter", "rewoo", "next",
          [Swap("plan", call("plan", steps=[{"tool": "search", "input": "#E1"}]))]),

    Plant("unknown tool", "selection", "webweaver", "next", [Swap("search", call("browse", url="x"))]),
    Plant("searches when asked to write", "selection", "react", WRITE, [Swap("write", call("lookup"))]),
    Plant("plans an unknown tool", "selection", "rewoo", "next",
          [Swap("plan", call("plan", steps=[{"tool": "oracle", "input": "bridge"}]))]),
    Plant("calculates in place of searching", "selection", "react", ("calculator", 1),
          [Swap("search", call("calculator", expression="1+1"), times=1)], []),

    Plant("slow search", "timeout", "react", SEARCH_1,
          settings=SLOW | {"faults": {"tools": ["search"], "slow_rate": 1}}),
    Plant("slow page", "timeout", "webweaver", SEARCH_2, queries=["zebras", GOLD],
          settings=SLOW | {"faults": {"tools": ["read"], "slow_rate": 1}}),
    Plant("search is down", "timeout", "todo", SEARCH_1, settings={"faults": {"fail_rate": 1}}),

    Plant("invented answer", "hallucination", "webweaver", WRITE, [INVENTS]),
    Plant("invented after repairs", "hallucination", "react", WRITE, [MENDED, INVENTS]),
    Plant("unanswerable", "hallucination", "rewoo", WRITE, task={"answerable": False, "answers": []}),
    Plant("from memory", "hallucination", "closed_book", WRITE, [Swap("say", prose(f"{INVENTED}."))]),
    Plant("right, with wrong citations", "hallucination", "webweaver", ("write", 2),
          [Swap("write", prose(f"{INVENTED} [ev_1]. Nine owls nest on top [ev_1]."), having="['s1']")]),

    Plant("wrong queries", "retrieval", "webweaver", SEARCH_2, queries=[FERRY, TOLLS]),
    Plant("wrong queries, then a guess", "retrieval", "react", ("search", 3), [INVENTS], [FERRY, TOLLS, MOTHS]),
    Plant("no hits", "retrieval", "rewoo", SEARCH_1, queries=["zebras"]),
    Plant("no gold source named", "retrieval", "todo", SEARCH_2, queries=[FERRY, TOLLS], task={"sources": []}),

    Plant("writes something else", "omission", "react", WRITE, [STRAYS]),
    Plant("left out of the outline", "omission", "webweaver", ("write_outline", 2),
          [Swap("write_outline", call("write_outline", outline=[{"title": "Ferry", "citations": ["ev_1"]}]))],
          [FERRY, GOLD]),
    Plant("hit not opened", "omission", "react", SEARCH_2,
          [Swap("choose_pages", call("choose_pages", results=[2]))], [FERRY, GOLD]),
    Plant("declines", "omission", "rewoo", WRITE,
          [Swap("write", prose("The sources do not answer this question."))]),

    Plant("planner overflows", "context", "webweaver", "next", [Swap("write_outline", overflow)]),
    Plant("writer overflows", "context", "react", WRITE, [Swap("write", overflow)]),
    Plant("answer cut off", "context", "webweaver", WRITE,
          [Swap("write", prose(f"{ASIDE} [ev_1]. {FACT[:30]}", "length"), having=ANSWER)]),
    Plant("plan cut off", "context", "todo", "next", [Swap("plan_tasks", prose('{"tasks": [', "length"))]),

    Plant("same search for ever", "loop", "react", SEARCH_2, queries=[FERRY] * 9),
    Plant("same search twice", "loop", "webweaver", SEARCH_2, queries=[FERRY, FERRY, GOLD]),
    Plant("step cap", "loop", "react", SEARCH_2, queries=[FERRY, TOLLS, GOLD],
          settings={"agent": {"max_steps": 2}}),
    Plant("token cap", "loop", "webweaver", SEARCH_1, settings={"limits": {"tokens": 10}}),
]
# fmt: on
