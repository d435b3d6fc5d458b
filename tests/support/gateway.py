"""Programs that use the gateway, and a running task whose gateway a test can call by itself."""

import json
import shlex
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

from leadline.eval import api
from leadline.eval.cli.overrides import build_settings
from leadline.eval.store.folder import RunFolder
from support.cli import on

PRICED = ("model.price.input=1", "model.price.output=1", "model.max_tokens=300")

# Bare sockets, since importing an HTTP library would take most of a test's time.
PRELUDE = """
import json, os, socket, sys, time
question, gateway = sys.stdin.read().strip(), os.environ["LEADLINE_GATEWAY_URL"]

def post(url, body):
    _, _, address, path = url.split("/", 3)
    body, key = json.dumps(body), os.environ["OPENAI_API_KEY"]
    head = f"POST /{path} HTTP/1.0\\r\\nAuthorization: Bearer {key}\\r\\nContent-Length: {len(body)}"
    with socket.socket() as line:
        line.connect(("127.0.0.1", int(address.split(":")[1])))
        line.sendall(f"{head}\\r\\n\\r\\n{body}".encode())
        return json.loads(line.makefile("rb").read().partition(b"\\r\\n\\r\\n")[2])

def chat(text, **more):
    body = {"model": "gpt-x", "messages": [{"role": "user", "content": text}], **more}
    reply = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", body)
    return reply["choices"][0]["message"]["content"] if "choices" in reply else reply["error"]["code"]

def search(query):
    return post(gateway + "/tavily/search", {"query": query, "include_raw_content": True})["results"]
"""
WAITS = """
json.dump(dict(os.environ), open("env.part", "w")); os.rename("env.part", "env.json")
while not os.path.exists("report.md"): time.sleep(0.01)
print(open("report.md").read())
"""


def through_gateway(server, code, *overrides):
    Path("program.py").write_text(PRELUDE + code)
    command = shlex.join([sys.executable, "-S", "program.py"])
    return on(server, "agent=command", "agent.gateway=true", f"agent.command={command}", *overrides)


@contextmanager
def running_task(server, *overrides):
    """Yields the task's environment, and on leaving adds its result, trace and summary."""
    settings = build_settings(through_gateway(server, WAITS, "dataset.limit=1", "out=run", *overrides))
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(api.run, settings)
        while not Path("env.json").exists():
            assert not run.done(), run.result()
            time.sleep(0.01)
        env = json.loads(Path("env.json").read_text())
        task = SimpleNamespace(env=env, url=env["LEADLINE_GATEWAY_URL"], report="Nothing was found.")
        try:
            yield task
        finally:
            Path("report.part").write_text(task.report)
            Path("report.part").rename("report.md")
        run.result()
    folder = RunFolder(Path("run"))
    [task.result], task.summary = folder.results, folder.summary()
    with folder.journal() as journal:
        task.spans = journal.trace(*task.result.key)
