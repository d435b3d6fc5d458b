import asyncio
import json
import re
from pathlib import Path

import pytest

from leadline.eval.claims.parser import parse_report
from leadline.experiments.loopback.script import Script, message, offered, section_in
from leadline.experiments.loopback.server import Raw, completion
from support.cli import on, rows, write_rows
from support.faults import asking_for, once


def reports(folder):
    return [row["report"] for row in rows(f"{folder}/results.jsonl")]


@pytest.fixture
def report(leadline, server):
    def call(*overrides):
        outcome = leadline("ask", "Who designed the Tarnwick Bridge?", *on(server, *overrides))
        assert outcome.code == 0, outcome.err
        return outcome.out

    return call


@pytest.mark.parametrize("style", ["native", "schema"])
def test_reports_do_not_depend_on_parallelism_or_arrival_order(leadline, server, style):
    async def shuffle(request):
        await asyncio.sleep(hash(json.dumps(request)) % 7 / 1000)

    server.script = Script(queries=4, sections=10, terminates=False)
    common = ["dataset.limit=3", "agent.max_rounds=2", f"model.tool_calls={style}"]
    leadline("run", *on(server, *common, "parallel.calls=1", "out=serial"))
    assert server.most_at_once == 1
    server.intercept = shuffle
    leadline("run", *on(server, *common, "parallel.calls=64", "out=parallel"))
    assert server.most_at_once > 4
    assert reports("serial") == reports("parallel")
    for text in reports("serial"):
        parsed = parse_report(text)
        assert len(re.findall("^## Part", text, re.MULTILINE)) == 10
        assert (parsed.dangling_markers, parsed.uncited_references) == (0, ())


def prompt_beyond_evidence(request):
    text = "\n".join(m["content"] or "" for m in request["messages"])
    return len(re.sub(r"^\[ev_\d+\] .*$", "", text, flags=re.MULTILINE)), set(
        re.findall(r"(?m)^\[(ev_\d+)", text)
    )


def test_the_tenth_prompt_holds_only_its_own_evidence(report, server):
    server.script = Script(queries=4, sections=10)
    report("parallel.sections=1", "agent.edit=false")
    _, first, *_, tenth = map(prompt_beyond_evidence, asking_for(server, "write"))
    assert len(first[1]) == len(tenth[1]) == 2
    assert tenth[0] - first[0] == len("00")  # "s10" and "Part 10" each have one more digit


@pytest.mark.parametrize(("clear", "pieces"), [(True, 2), (False, 3)])
def test_the_sequential_writer_sees_its_earlier_text(report, server, clear, pieces):
    text = report("agent.writer=sequential", f"agent.clear_context={clear}")
    last = asking_for(server, "write")[-1]
    assert text.split(" [1]")[0] in last["messages"][1]["content"]
    assert len(prompt_beyond_evidence(last)[1]) >= pieces


def test_caps_are_enforced_in_code(report, server):
    server.script = Script(queries=9, sections=30, terminates=False)
    text = report(
        "model.limits.sections=3", "model.limits.queries=2", "agent.max_rounds=2", "agent.stop_early=false"
    )
    assert text.count("## Part") == 3
    assert len(asking_for(server, "write_outline")) == 2
    assert len(asking_for(server, "choose_pages")) <= 4


def test_no_prompt_mentions_the_round_cap(report, server):
    server.script.terminates = False
    report("agent.max_rounds=1", "agent.stop_early=false")
    short = asking_for(server, "search") + asking_for(server, "write_outline")
    server.requests.clear()
    report("agent.max_rounds=3", "agent.stop_early=false")
    assert all(request in server.requests for request in short)


def test_a_thin_outline_may_not_terminate(report, server):
    thin = {"outline": [{"section_id": "a", "title": "Thin", "citations": ["ev_1"]}]}
    server.intercept = once(lambda request: message(request, [("write_outline", thin)]), "write_outline")
    report()
    second = asking_for(server, "search")[1]
    assert "terminate" not in offered(second)
    assert "needs more evidence" in second["messages"][-1]["content"]


def test_a_writer_cannot_invent_sources_or_structure(report, server):
    content = (
        "# My title\n\nTrue [ev_1, ev_99]. Made up [ev_77]. Numbered [4]. See [this](https://invented.example/x) "
        "and https://invented.example/y. Code `a[0]` stays.\n\n## References\n\n[1] https://invented.example/z"
    )

    def intercept(request):
        return message(request, [("write", {"content": content})]) if "write" in offered(request) else None

    server.intercept = intercept
    text = report()
    assert text.startswith("**My title**\n\nTrue [1]. Made up. Numbered `[4]`. See this (`https://invented")
    parsed = parse_report(text)
    assert "invented" not in str((parsed.listed_urls, [claim.urls for claim in parsed.claims]))
    assert "ev_" not in text and not parsed.dangling_markers
    assert re.findall("^#.*", text, re.MULTILINE) == ["## Part 1", "## Part 2", "## References"]
    assert "ev_99" in asking_for(server, "write")[-1]["messages"][-1]["content"]


def test_with_no_evidence_the_report_says_so(leadline, server):
    corpus = write_rows(
        "c.jsonl", [{"url": "https://example.org/a", "title": "Moss", "text": "Moss is green."}]
    )
    for question, said in [("Who won?", "No evidence was found"), ("谁赢了比赛？", "未找到")]:
        outcome = leadline("ask", question, *on(server, f"search.path={corpus}"))
        assert outcome.out.startswith(said) and "[" not in outcome.out
        assert parse_report(outcome.out).abstains
    assert not asking_for(server, "write")


def test_odd_titles_and_urls_survive_the_reference_list(leadline, server):
    urls = ["https://example.org/a (b)_c?x=1&copy=2", "corpus://set/潮汐<1>", r"file:///C:\dir\_a.txt"]
    pages = [
        {"url": url, "title": "A [1](x) *b*\n# c", "text": f"Tides rise {n} times a day here."}
        for n, url in enumerate(urls)
    ]
    outcome = leadline(
        "ask", "How often do tides rise?", *on(server, f"search.path={write_rows('c.jsonl', pages)}")
    )
    assert sorted(parse_report(outcome.out).listed_urls) == sorted(urls)


def test_reasoning_fields_go_back_unchanged(report, server):
    thinking = {"reasoning_content": "REASONING", "reasoning_details": [{"type": "x", "signature": "abc"}]}
    server.intercept = lambda request: server.script.reply(request) | thinking
    assert "REASONING" not in report("agent.retrieve=always")
    sent_back = asking_for(server, "write")[0]["messages"][2]
    assert sent_back.items() >= thinking.items()


def test_each_role_gets_its_own_model(report, server):
    report("roles.writer.name=small", "roles.reader.name=tiny")
    models = {tool: asking_for(server, tool)[0]["model"] for tool in ("search", "record_evidence", "write")}
    assert models == {"search": "scripted", "record_evidence": "tiny", "write": "small"}


def test_a_small_model_writes_and_code_cites(report, server):
    text = report("model.limits.cites=false", "model.limits.reads=false", "model.tool_calls=schema")
    assert not asking_for(server, "record_evidence") and not asking_for(server, "retrieve")
    claims = parse_report(text).claims
    assert all(claim.urls for claim in claims)
    assert len({claim.text for claim in claims}) == len(claims)


def test_a_small_models_sentence_can_join_two_sources_and_keeps_clear_of_the_example(leadline, server):
    def intercept(request):
        if "write_outline" in offered(request):
            copied = {"title": "Ada Merrow, builder of the ferry", "citations": ["ev_1", "ev_2"]}
            return message(request, [("write_outline", {"outline": [copied]})])
        return None if offered(request) else {"content": "The Wren costs 1,150 crowns and the Ox 4,600."}

    server.intercept = intercept
    small = on(server, "model.limits.cites=false", "model.limits.reads=false", "model.tool_calls=schema")
    text = leadline("ask", "How much do the Brennock Wren and the Brennock Ox cost?", *small).out
    assert len(parse_report(text).claims[0].urls) == 2
    assert "Merrow" not in server.requests[-1]["messages"][-1]["content"]


@pytest.mark.model
def test_the_real_135m_model_finishes_a_run(leadline):
    outcome = leadline(
        "run",
        "model=local_small",
        "judge=lexical",
        "dataset.limit=2",
        "tracking.enabled=false",
        "out=run",
        "--json",
    )
    assert outcome.json["tasks"]["ok"] == 2
    assert outcome.json["metrics"]["dangling_markers"]["value"] == 0
    assert all(parse_report(text).listed_urls for text in reports("run"))
    assert json.loads(Path("run/run.json").read_text())["models"]["writer"].startswith("weights ")


@pytest.mark.model
def test_the_self_check_repairs_and_drops(leadline, server):
    pages = [
        {
            "url": "https://example.org/a",
            "title": "Ferry",
            "text": "The Tarn ferry carries forty cars across the lake.",
        },
        {
            "url": "https://example.org/b",
            "title": "Ferry yard",
            "text": "The Merrow yard built the ferry in 1931.",
        },
    ]
    content = (
        "The Tarn ferry carries forty cars, and it is loved by tourists from abroad [ev_1]. "
        "The ferry was built in 1931.[ev_1] The ferry was built in 1950 [ev_2].\n\n- It sank twice [ev_2]."
    )

    def intercept(request):
        if "rewrite" in offered(request):
            return message(request, [("rewrite", {"sentences": ["", "It sank once [ev_2]."]})])
        return message(request, [("write", {"content": content})]) if "write" in offered(request) else None

    server.intercept, server.script.sections = intercept, 1
    write_rows("set/corpus.jsonl", pages)
    write_rows("set/tasks.jsonl", [{"question": "How many cars does the Tarn ferry carry?"}])
    overrides = ["dataset=file", "dataset.path=set", "agent.self_check=true", "out=run"]
    summary = leadline("run", *on(server, *overrides), "--json").json
    answer, section, _ = re.split(r"\n\n## .*\n\n", reports("run")[0])
    assert answer == "The Tarn ferry carries forty cars [1]. The ferry was built in 1931 [2]."
    assert section == answer
    counts = ("sentences_repaired", "sentences_dropped", "answers_unverified")
    assert [summary["metrics"][name]["value"] for name in counts] == [4, 4, 0]
    assert summary["self_checked"]


class Scrawling(Script):
    def __init__(self, in_lists, in_text):
        super().__init__()
        self.in_lists, self.in_text = in_lists, in_text

    def on_write_outline(self, text, schema):
        (call,) = super().on_write_outline(text, schema)
        for section in call["outline"]:
            section["citations"] = [self.in_lists.format(key[3:]) for key in section["citations"]]
        return [call]

    def on_write(self, text, schema):
        (call,) = super().on_write(text, schema)
        return [
            call | {"content": re.sub(r"\[ev_(\d+)]", lambda m: self.in_text.format(m[1]), call["content"])}
        ]


@pytest.mark.parametrize(
    "forms",
    [("[ev_{}]", r"[ev\_{}]"), ("EV{}", "[EV{}]"), ("{}", "[[ev_{}]]"), ("ev_0{}", "`[ev_{}]`")],
)
def test_ids_are_read_however_they_are_spelled(report, server, forms):
    plain, calls = report(), server.calls
    server.script = Scrawling(*forms)
    assert (report(), server.calls) == (plain, 2 * calls)


def test_an_outline_of_invented_ids_is_a_failure_and_not_an_abstention(leadline, server):
    server.script = Scrawling("doc-{}", "")
    assert leadline("run", *on(server, "dataset.limit=1"), "--json").json["stops"] == {"invalid_reply": 1}


class Piecemeal(Script):
    def on_write_outline(self, text, schema):
        return [{"outline": [{"section_id": "s1", "title": "Sources", "citations": ["ev_1", "ev_2"]}]}]

    def on_write(self, text, schema):
        if section_in(text) != "s1":
            return super().on_write(text, schema)
        pieces = ["## Sources\nIts index lies in [0, 1] [ev_1].", "| a | b |\n|---|---|\n| x | y [ev_2] |"]
        calls = [{"section_id": "s1", "content": piece} for piece in pieces]
        return [*calls, calls[0], {"section_id": "s2", "content": "Not this section [ev_1]."}]


def test_no_text_of_a_section_is_lost(report, server):
    server.script = Piecemeal()
    section = "## Sources\n\nIts index lies in `[0, 1]` [1].\n\n| a | b |\n|---|---|\n| x | y [2] |"
    assert f"{section}\n\n## References" in report()


def test_a_small_models_sentence_that_is_cut_off_ends_at_its_last_comma(report, server):
    cut = "The bridge was designed by Ilse Marrowby, an engineer, whose other works include the"
    server.intercept = lambda r: None if offered(r) else Raw(completion(r, {"content": cut}, "length"))
    text = report("model.limits.cites=false", "model.limits.reads=false", "model.tool_calls=schema")
    assert parse_report(text).claims[0].text == "The bridge was designed by Ilse Marrowby, an engineer."
