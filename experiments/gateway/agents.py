"""GPT Researcher and the two example agents run the starter tasks through the gateway, and are then replayed.

python experiments/gateway/agents.py [--tasks 20] [--only gpt_researcher]

The model is scripted, so this says nothing about quality. uv installs the agents first. They then run in a
network namespace that has only loopback. The replay has no model server, and its clock is 40 days ahead.
It needs Linux, uv, unshare, ip and faketime.
"""

import argparse
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

import orjson

from leadline.agent.common.records import Json
from leadline.agent.methods.outside.gpt_researcher import GptResearcher
from leadline.experiments.loopback.script import message
from leadline.experiments.loopback.server import LoopbackServer

EXAMPLES = {
    name: Path(__file__).resolve().parents[2] / "docs" / "examples" / f"{name}_researcher.py"
    for name in ("openai_agents", "langgraph")
}
UNSHARE = ["unshare", "--map-root-user", "--net", "--pid", "--mount-proc", "--kill-child", "sh", "-c"]
QUIET = {"UV_OFFLINE": "1", "LANGSMITH_TRACING": "false", "OPENAI_AGENTS_DISABLE_TRACING": "1"}
LATER = ["faketime", "--exclude-monotonic", "-f", "+40d"]
KEY = "sk-canary-7f3a9c1e5b2d"
URL = r"https://[^\s\"'\\]+"


def reply(request: Json) -> Json:
    """Search, read the first result and copy a sentence of it; or answer GPT Researcher's three prompts."""
    messages = request["messages"]
    last = messages[-1]["content"]
    if "tools" in request:
        results = [each["content"] for each in messages if each["role"] == "tool"]
        if not results:
            return message(request, [("search", {"query": last.strip()})])
        if not (found := re.search(URL, results[0])):
            return {"content": "The sources do not answer the question."}
        url = found[0]
        if len(results) == 1:
            return message(request, [("read", {"url": url})])
        return {"content": cite(last.rpartition('"raw_content": "')[2], url)}
    if "agent_role_prompt" in messages[0]["content"]:
        return {"content": '{"server": "Researcher", "agent_role_prompt": "You write reports."}'}
    if task := re.search(r'search queries to research the following task: "(.*)"', last):
        return {"content": orjson.dumps([f"{task[1]} history"]).decode()}
    url, text = re.findall(rf"Source: ({URL})\nTitle: .*\nContent: (.*)", last)[0]
    return {"content": cite(text, url)}


def cite(text: str, url: str) -> str:
    sentence = re.split(r"\.(?:\s|\\n|$)|。", text)[0]
    return f"{sentence} ([source]({url}))."


def run_leadline(prefix: list[str], *overrides: str) -> Json:
    command = [*prefix, sys.executable, "-m", "leadline.eval.cli.main", "run", "--json", *overrides]
    done = subprocess.run(command, capture_output=True, env=os.environ | {"CANARY_KEY": KEY})
    if not done.stdout:
        sys.exit(done.stderr.decode())
    return orjson.loads(done.stdout)


def read_reports(run: str) -> list[str]:
    rows = [orjson.loads(line) for line in Path(run, "results.jsonl").read_bytes().splitlines()]
    if errors := [row["error"] for row in rows if row["error"]]:
        print(errors[0], file=sys.stderr)
    return [row["report"] for row in rows]


def check(name: str, tasks: int) -> bool:
    settings = ["agent=gpt_researcher"]
    if name in EXAMPLES:
        command = shlex.join(["uv", "run", "--quiet", str(EXAMPLES[name])])
        settings = ["agent=command", "agent.gateway=true", f"agent.command={command}"]
    with LoopbackServer() as server:
        server.intercept = reply
        settings += ["model=api", "model.name=scripted", f"model.base_url={server.url}"]
        settings += ["model.api_key_env=CANARY_KEY", "judge=lexical", "tracking.enabled=false"]
        settings += [f"dataset.limit={tasks}", "parallel.tasks=4"]
        live = run_leadline([], *settings, f"out={name}")
    replayed = run_leadline(LATER, *settings, f"replay={name}", f"out={name}-replay")
    reports = zip(read_reports(name), read_reports(f"{name}-replay"), strict=False)
    same = sum(bool(before) and before == after for before, after in reports)
    leaks = sum(KEY.encode() in file.read_bytes() for file in Path().rglob("*") if file.is_file())
    paid, repaid = live["usage"]["paid_tokens"], replayed["usage"]["paid_tokens"]
    cited = live["metrics"].get("effective_citations", {}).get("value")
    figures = [live["tasks"]["ok"], server.calls, server.delivered_tokens, paid, same, repaid, leaks]
    print(f"| {name} |", *(f"{figure:,} |" for figure in figures), f"{cited} |", flush=True)
    return live["tasks"]["ok"] == same == tasks and paid == server.delivered_tokens and not (repaid or leaks)


def main() -> None:
    names = ["gpt_researcher", *EXAMPLES]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tasks", type=int, default=20)
    parser.add_argument("--only", nargs="+", default=names, choices=names)
    arguments = parser.parse_args()
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        for name in arguments.only:
            if name in EXAMPLES:
                subprocess.run(["uv", "sync", "--quiet", "--script", EXAMPLES[name]], check=True)
            else:
                GptResearcher().before_run()
        again = shlex.join([sys.executable, __file__, *sys.argv[1:]])
        sys.exit(subprocess.run([*UNSHARE, f"ip link set lo up && {again}"]).returncode)

    os.environ.update(QUIET)
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # or every task compiles its agent again
    print(
        "| Agent | Finished | Calls | Tokens delivered | `paid_tokens` | Replayed alike | Paid in replay ",
        end="",
    )
    print("| Files with the key | Correct citations a task |\n|---|--:|--:|--:|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        passed = [check(name, arguments.tasks) for name in arguments.only]
    sys.exit(not all(passed))


if __name__ == "__main__":
    main()
