import json
from dataclasses import dataclass
from pathlib import Path

import pytest

from leadline.eval.store.folder import RunFolder
from leadline.experiments.loopback.server import Raw
from support.cli import rows, write_rows
from support.judging import LEXICAL, JudgeScript, between, judged_by, prompt_of, report, url, values

DIMENSIONS = ("comprehensiveness", "insight", "instruction_following", "readability")
TASKS = ("dataset=file", "dataset.path=tasks.jsonl")


@dataclass
class Judge(JudgeScript):
    def on_mark_point(self, text, schema):
        point, article = between("point", text)[0], between("report", text)[0]
        denied = point.replace(" is ", " is not ")
        return [
            {"label": "supported" if point in article else "contradicted" if denied in article else "omitted"}
        ]

    def on_compare_reports(self, text, schema):
        """Prefers the better report for completeness, and otherwise whichever comes first."""
        better = "a" if "better" in between("report", text)[0] else "b"
        return [
            {name: {"better": "a", "gap": 1} for name in schema["properties"]}
            | {"completeness": {"better": better, "gap": 2}}
        ]


@pytest.fixture
def score(leadline, server):
    server.script = Judge()

    def run(reports, *overrides, **named):
        return leadline(
            "score", write_rows("in.jsonl", reports), "--json", *judged_by(server, *overrides, **named)
        )

    return run


@pytest.fixture
def clone(leadline):
    """The benchmark's layout, with prompts of our own that would fail if they were run."""
    for file, names, text in [
        ("utils/extract.py", "prompt_template prompt_template_en", "EXTRACT {{}} {report_text}"),
        ("utils/deduplicate.py", "prompt_template prompt_template_en", "DEDUPE {statements}"),
        ("utils/validate.py", "prompt_template prompt_template_en", "VALIDATE {reference} {statements}"),
        ("prompt/clean_prompt.py", "clean_article_prompt_zh clean_article_prompt_en", "CLEAN {article}"),
        (
            "prompt/score_prompt_zh.py",
            "generate_merged_score_prompt",
            "评 {article_1}{article_2}{task_prompt}{criteria_list}",
        ),
        (
            "prompt/score_prompt_en.py",
            "generate_merged_score_prompt",
            "RACE {article_1}{article_2}{task_prompt}{criteria_list}",
        ),
    ]:
        Path("drb", file).parent.mkdir(parents=True, exist_ok=True)
        Path("drb", file).write_text(
            "raise SystemExit\n" + "".join(f"{n} = {text!r}\n" for n in names.split()), "utf-8"
        )
    criteria = {
        name: [{"criterion": "Only", "explanation": "All of it.", "weight": 1.0}] for name in DIMENSIONS
    }
    weights = dict(zip(DIMENSIONS, (0.6, 0.4, 0, 0), strict=True))
    write_rows(
        "drb/data/criteria_data/criteria.jsonl",
        [{"prompt": "Why?", "dimension_weight": weights, "criterions": criteria}],
    )
    write_rows(
        "drb/data/test_data/cleaned_data/reference.jsonl", [{"prompt": "Why?", "article": "REFERENCE"}]
    )


def test_fact_credits_partial_support_and_costs_no_further_call(score, server):
    body = "It is red [1]. It is old and it is tall [1]. It leaks badly [1]. It is wide [2]."
    outcome = score([report(body, "It is red. It is old.", None), report("It is blue.")], "scorers=[fact]")
    found, metrics = values(outcome), outcome.json["metrics"]
    assert (found["fact/valid_rate"], found["citation_accuracy"]) == pytest.approx((2 / 3, 1 / 3))
    assert (found["fact/total_citations"], found["fact/total_valid_citations"]) == (3, 2)
    assert (metrics["fact/valid_rate"]["unscored"], metrics["fact/total_citations"]["unscored"]) == (1, 1)
    assert server.calls == 1
    assert outcome.json["published"]["fact"] == {
        "prompts": "own",
        "extraction": "parser",
        "comparable": False,
        "leaderboard": "",
        "differences": [
            "the judge is scripted, not gpt-5.4-mini",
            "the prompts are not the benchmark's",
            "a parser, not the judge, reads the citations",
        ],
    }


@pytest.mark.parametrize(
    ("judge", "comparable"), [("google/gemini-2.5-flash", True), ("gemini-2.5-flash-lite", False)]
)
def test_fact_with_the_benchmarks_prompts(score, server, clone, judge, comparable):
    replies = {
        "EXTRACT {}": [
            {"fact": fact, "ref_idx": 1, "url": url(1)} for fact in ("Red.", "It is red.", "Old.", "Big.")
        ],
        "DEDUPE 1. ": [2, 3, 4],
        "VALIDATE I": [
            {"idx": n, "result": r} for n, r in enumerate(("supported", "unsupported", "unknown"), 1)
        ],
    }
    server.intercept = lambda r: (
        None if "tools" in r else {"content": f"```json\n{json.dumps(replies[prompt_of(r)[:10]])}```"}
    )
    exact = ("scorers.fact.path=drb", "scorers.fact.prompts=benchmark", "scorers.fact.extraction=model")
    outcome = score([report("It is {red} [1].", "It is red.")], "scorers=[fact]", *exact, name=judge)
    assert (values(outcome)["fact/valid_rate"], values(outcome)["fact/total_citations"]) == (0.5, 2)
    assert prompt_of(server.requests[-1]) == "VALIDATE It is red. 1. It is red.\n2. Old.\n3. Big."
    assert outcome.json["published"]["fact"]["comparable"] is comparable


def test_fact_with_our_own_extraction(score, server):
    cited = [
        {"fact": "It is red", "url": url(1)},
        {"fact": "It is red", "url": url(1)},
        {"fact": "Old", "url": None},
    ]
    server.intercept = lambda r: None if "tools" in r else {"content": f"As [1] shows: {json.dumps(cited)}"}
    outcome = score([report("Red [1].", "It is red.")], "scorers=[fact]", "scorers.fact.extraction=model")
    rate = outcome.json["metrics"]["fact/valid_rate"]
    assert (rate["value"], rate["unscored"]) == (1, 1)


def race_judge(request):
    """Gives the candidate 7 and 4 and the reference 8, and a point more to a candidate in second place."""
    prompt = prompt_of(request)
    if "tools" in request or "REFERENCE" not in prompt:
        return None if "tools" in request else {"content": "It is red."}
    is_first = prompt.index("It is red") < prompt.index("REFERENCE")
    pairs = [(own, 8) if is_first else (8, own + 1) for own in (7, 4, 8, 8)]
    grades = [[{"criterion": "only", "article_1_score": a, "article_2_score": str(b)}] for a, b in pairs]
    return {"content": json.dumps(dict(zip(DIMENSIONS, grades, strict=True)))}


@pytest.mark.parametrize("exact", [(), ("scorers.race.prompts=benchmark", "scorers.race.extraction=model")])
def test_race_in_both_orders(score, server, clone, exact):
    server.intercept = race_judge
    reports = [report("It is red [1].", "It is red.", prompt=prompt) for prompt in ("Why?", "How?")]
    outcome = score(reports, "scorers=[race]", "scorers.race.path=drb", *exact, name="gemini-2.5-pro")
    found = values(outcome)
    assert (found["race/overall"], found["race_swapped/overall"]) == pytest.approx((5.8 / 13.8, 6.8 / 14.8))
    assert (found["race/insight"], outcome.json["metrics"]["race/overall"]["unscored"]) == (1 / 3, 1)
    assert not any(word in prompt_of(server.requests[-1]) for word in ("example.org", "weight"))
    assert outcome.json["published"]["race"]["comparable"] is bool(exact)


@pytest.fixture
def score_drb(leadline, server, clone, monkeypatch):
    """Both scorers with the benchmark's judges, whose cleaner is cut off on more than one paragraph."""

    def reply(request):
        prompt = prompt_of(request)
        if prompt.startswith("CLEAN"):
            if "It is red" in prompt and "References" in prompt:
                return Raw({"choices": [{"message": {"content": "It"}, "finish_reason": "length"}]})
            return {"content": "It is red." if "It is red" in prompt else ""}
        facts = {
            "EXTRACT": [{"fact": "Red.", "url": url(1)}],
            "VALIDATE": [{"idx": 1, "result": "supported"}],
        }
        return (
            {"content": json.dumps(facts[step])}
            if (step := prompt.split()[0]) in facts
            else race_judge(request)
        )

    server.intercept = reply
    monkeypatch.setenv("OPENAI_API_KEY", "not-a-key")
    write_rows("drb/data/prompt_data/query.jsonl", [{"id": 1, "prompt": "Why?"}])
    write_rows("in.jsonl", [report("It is red, and so on [1].", "It is red.", id=1)])
    chosen = ["dataset=drb", "dataset.path=drb", "scorers=[drb]", *LEXICAL]
    chosen += [f"scorers.{name}.model.base_url={server.url}" for name in ("fact", "race")]
    return lambda *overrides: leadline("score", "in.jsonl", "--json", *chosen, *overrides)


def test_one_config_sets_up_the_leaderboards_judges(score_drb, server):
    outcome = score_drb()
    assert (values(outcome)["race/overall"], values(outcome)["fact/valid_rate"]) == (
        pytest.approx(5.8 / 13.8),
        1,
    )
    assert {(prompt_of(r).split()[0], r["model"], r["reasoning_effort"]) for r in server.requests} == {
        ("EXTRACT", "gpt-5.4-mini", "low"),
        ("VALIDATE", "gpt-5.4-mini", "low"),
        ("CLEAN", "gpt-5.5", "low"),
        ("RACE", "gpt-5.5", "medium"),
    }
    assert {key for request in server.requests for key in request} == {
        *("model", "messages", "reasoning_effort", "max_completion_tokens")
    }
    assert sum(prompt_of(request).startswith("CLEAN") for request in server.requests) == 3
    assert outcome.json["usage"]["judge_calls"] == server.calls
    for method in outcome.json["published"].values():
        assert (method["comparable"], method["leaderboard"]) == (True, "GPT-5.5 judges (since May 2026)")


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ("model.name=openai/gpt-5.5-2026-04-23", None),
        ("model.name=gpt-5.5-pro", "the judge is gpt-5.5-pro, not gpt-5.5"),
        ("model.reasoning_effort=high", "reasoning_effort is high for the race step, not medium"),
        ("cleaning_effort=null", "reasoning_effort is medium for the clean step, not low"),
        ("model.temperature=0", "temperature is 0.0 for the race step, not unset"),
    ],
)
def test_what_decides_whether_race_is_comparable(score_drb, change, difference):
    method = score_drb(f"scorers.race.{change}").json["published"]["race"]
    assert (method["comparable"], next(iter(method["differences"]), None)) == (not difference, difference)


def test_race_never_judges_a_shortened_report(score, server, clone):
    small = ("judge.model.context_tokens=3000", "judge.model.max_tokens=1000")
    outcome = score(
        [report("It is red. " * 2000, prompt="Why?")], "scorers=[race]", "scorers.race.path=drb", *small
    )
    assert (values(outcome)["race/overall"], server.calls) == (None, 0)


@pytest.mark.parametrize(
    ("body", "recall", "precision"),
    [
        ("It is red [1]. It is old [1][2][3]. It is uncited.", 2 / 3, 2 / 4),
        ("It is red and It is tall [1][2][3].", 1, 2 / 3),
        ("It is wide [1][2][3][4]. It is red [1][9]. It is old [1].", 1 / 3, 1 / 4),
        ("It is uncited.", 0, 0),
    ],
)
def test_alce(score, body, recall, precision):
    found = values(
        score(
            [report(body, "It is red. It is old.", "It is tall.", "Other.", "It is wide.")], "scorers=[alce]"
        )
    )
    assert (found["alce/recall"], found["alce/precision"]) == pytest.approx((recall, precision))


def test_key_points_and_nuggets(score):
    points = [f"It is {word}." for word in ("red", "old", "tall", "wide", "cheap")]
    write_rows("tasks.jsonl", [{"id": n, "question": f"Why {n}?", "key_points": points} for n in (1, 2)])
    nuggets = [{"text": text} for text in ("It is red", "It is old and it is new", "It is wide")]
    write_rows(
        "nuggets.jsonl", [{"qid": 1, "nuggets": [*nuggets, {"text": "It is tall", "importance": "okay"}]}]
    )
    reports = [report("It is red. It is old. It is tall. It is not cheap.", id=1)]
    outcome = score(reports, *TASKS, "scorers=[key_points,nuggets]", "scorers.nuggets.path=nuggets.jsonl")
    found = values(outcome)
    assert (found["key_points/recall"], found["key_points/contradiction_rate"]) == (0.6, 0.2)
    assert (found["nuggets/vital"], found["nuggets/all"]) == (0.5, 0.625)
    assert outcome.json["metrics"]["key_points/recall"]["unscored"] == 1


def test_pairwise_cancels_position_bias(score, leadline, server):
    leadline("score", write_rows("old.jsonl", [report("It is worse.", prompt="Why?")]), *LEXICAL, "out=old")
    reports = [report("It is better.", prompt=prompt) for prompt in ("Why?", "How?")]
    outcome = score(reports, "scorers=[pairwise]", "scorers.pairwise.path=old")
    found = values(outcome)
    assert [found[f"pairwise/{name}"] for name in ("win_rate", "tie_rate", "score")] == [0.25, 0.75, 5.5]
    assert outcome.json["metrics"]["pairwise/win_rate"]["unscored"] == 1
    assert len(set(map(prompt_of, server.requests))) == 6


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        (["scorers=[fact]"], "judge=llm"),
        (["scorers=[race]"], "scorers.race.path"),
        (["scorers=[nuggets]", "dataset.tags=no-answer"], "has nuggets"),
    ],
)
def test_a_scorer_refuses_before_any_call(leadline, server, overrides, message):
    outcome = leadline(
        "run", "model=api", f"model.base_url={server.url}", "model.name=m", *LEXICAL, *overrides
    )
    assert (outcome.code, server.calls) == (2, 0)
    assert message in outcome.err


def test_a_scorers_settings_are_fingerprinted(score, server, clone):
    choices = [
        [],
        ["scorers=[fact]"],
        ["scorers=[fact]", "scorers.fact.prompts=benchmark", "scorers.fact.path=drb"],
    ]
    for number, chosen in enumerate(choices):
        score([report("It is red.")], f"out=run{number}", *chosen)
    assert len({RunFolder(Path(f"run{n}")).info.fingerprints["scorer"] for n in range(3)}) == 3
    assert rows("run0/scores.jsonl")[0]["metrics"].keys() < rows("run1/scores.jsonl")[0]["metrics"].keys()
