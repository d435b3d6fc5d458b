import asyncio
import re

import pytest

from leadline.experiments.loopback.script import message, offered
from leadline.experiments.speed.rewoo_plan import PLAN, Planned
from support.faults import asking_for
from support.methods import SMALL, answer, in_turn, named, text_of


def plan(*steps):
    return "plan", {"steps": [dict(zip(("tool", "input"), step.split(": "), strict=True)) for step in steps]}


def test_a_step_waits_for_its_own_dependencies_and_no_others(server):
    """#E4 is held until #E9 starts, two levels further down another chain."""
    later_level = asyncio.Event()

    async def hold(request):
        if "Instruction: The year of #E6" in text_of(request):
            later_level.set()
        if "Instruction: The designer" in text_of(request):
            await asyncio.wait_for(later_level.wait(), 20)

    server.script, server.intercept = Planned(), hold
    given = answer(server, "agent=rewoo", "agent.max_plan_steps=12", "model.limits.reads=false")
    steps = named(given, "step")[1:-1]
    assert [span.name for span in steps] == [step.tool for step in PLAN]
    assert all(steps[need].end_s <= steps[at].start_s for at, step in enumerate(PLAN) for need in step.needs)
    assert steps[8].start_s < steps[3].end_s and not any(span.retries for span in given.spans)
    assert steps[10].detail["query"] == "Orlhaven in Vessary" and given.stop == "finished"


@pytest.mark.parametrize("limit", [1, 3])
def test_network_steps_run_up_to_their_limit_at_once(server, limit):
    server.delay_s = 0.03
    server.intercept = in_turn("plan", plan("search: Tarnwick", *["extract: A name in #E1"] * 4))
    answer(server, "agent=rewoo", f"agent.network_steps={limit}", "model.limits.reads=false")
    assert server.most_at_once == limit


def test_names_are_replaced_whole_and_values_keep_their_sign(server):
    sums = ["calculator: 1 - 4", *(f"calculator: {n}" for n in range(2, 10)), "calculator: 1000 * 5"]
    server.intercept = in_turn("plan", plan(*sums, "calculator: #E10 + #E1 ** 2"))
    given = answer(server, "agent=rewoo", "agent.max_plan_steps=11")
    assert named(given, "tool")[-1].detail["value"] == "5009"
    assert "-> 5009" in text_of(server.requests[-1])


@pytest.mark.parametrize(
    ("steps", "feedback"),
    [
        (["search: #E2", "search: #E1"], "cycle"),
        (["search: #E1"], "cycle"),
        (["search: #E7"], "only the steps #E1 to #E1"),
        (["browser: bridge"], "no tool"),
        (["extract: the designer"], "must name"),
    ],
)
def test_a_bad_plan_is_refused_and_made_again(server, steps, feedback):
    server.intercept = in_turn("plan", plan(*steps), plan("search: Tarnwick Bridge"))
    assert answer(server, "agent=rewoo").stop == "finished"
    assert feedback in asking_for(server, "plan")[1]["messages"][-1]["content"]


def test_a_long_plan_is_cut_and_the_cut_recorded(server):
    server.intercept = in_turn("plan", plan(*(f"search: bridge {n}" for n in range(7))))
    given = answer(server, "agent=rewoo", "model.limits.reads=false")
    assert len(named(given, "tool", "search")) == 5
    assert named(given, "note", "cut")[0].detail == {"what": "steps", "asked": 7, "kept": 5}


def test_a_failed_tool_costs_only_the_steps_that_need_it(server):
    server.intercept = in_turn("plan", plan("calculator: 1 + 1", "search: #E1 towers", "search: Tarnwick"))
    given = answer(server, "agent=rewoo", "faults.fail_rate=1", "faults.tools=[calculator]")
    assert [span.detail["query"] for span in named(given, "tool", "search")] == ["Tarnwick"]
    assert given.stop == "partial" and "tarnwick-bridge" in given.report
    assert text_of(server.requests[-1]).count("FAILED") == 2


def test_a_sub_researcher_sees_only_its_instruction_and_dependencies(server):
    def reply(request):
        if "plan" in offered(request):
            return message(
                request, [plan("calculator: 6 * 7", "search: Quillbase", "research: Ennor at #E1")]
            )
        return (
            message(request, [("finding", {"value": "38 metres"})]) if "finding" in offered(request) else None
        )

    server.intercept = reply
    given = answer(server, "agent=rewoo")
    seen = text_of(asking_for(server, "search")[0])
    assert "Result of #E1: 42" in seen and "Quillbase" not in seen and "Tarnwick" not in seen
    assert "-> 38 metres ev_" in text_of(server.requests[-1]) and "cape-ennor" in given.report


def test_the_solver_is_told_confidence_and_age_and_old_evidence_goes_only_if_asked(server):
    def solved(*overrides):
        server.intercept = in_turn("plan", plan("search: Orlhaven census"))
        return answer(server, "agent=rewoo", "as_of=2024-10-31", *overrides).report

    assert "census-2014" in solved()
    assert re.search(r"ev_\d: 1.00, 10 days old", text_of(server.requests[-1]))
    recent = solved("agent.max_age_days=10")
    assert "census-2024" in recent and "census-2014" not in recent


def test_a_small_planner_s_repeats_and_copied_example_are_not_searched(server):
    server.intercept = in_turn(
        "plan", plan("search: Selby Ferry bridge", "search: Tarnwick", "search: tarnwick")
    )
    given = answer(server, "agent=rewoo", *SMALL)
    assert [span.detail["query"] for span in named(given, "tool", "search")] == ["Tarnwick"]
