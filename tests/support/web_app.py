"""The web app on a free loopback port, and the runs that its tests look at."""

import argparse
import json
import threading
from contextlib import contextmanager

import httpx2

from leadline.eval.cli import serve
from leadline.experiments.loopback.script import Script
from support.cli import write_rows

HOSTILE = (
    '<script>window.pwned=1</script><img src=x onerror="window.pwned=1">'
    " [go](javascript:window.pwned=1) ![x](http://127.0.0.1:9/x.png)"
)


class Inventing(Script):
    """Cites its evidence for something that no page says."""

    def on_write(self, text, schema):
        calls = super().on_write(text, schema)
        marker = calls[0]["content"].rpartition(" ")[2]
        return [calls[0] | {"content": f"Purple walruses juggle 9071 trombones {marker}"}]


def hostile_set(folder):
    url = 'javascript:window.pwned=1//"><script>window.pwned=1</script>'
    task = {"id": 'a/../"><b>&?#', "question": f"Where do herons nest? {HOSTILE}", "answers": [HOSTILE]}
    chinese = {"id": "中文", "question": "苍鹭在哪里筑巢？", "answers": ["高大的树上"]}
    pages = [
        {
            "url": url,
            "title": f"Herons {HOSTILE}",
            "text": f"Herons nest in tall trees by the river. {HOSTILE}",
        },
        {
            "url": "https://example.com/鹭",
            "title": "苍鹭",
            "text": "苍鹭通常在河边高大的树上筑巢，每年春天产下三到五枚蓝色的蛋。",
        },
    ]
    write_rows(folder / "tasks.jsonl", [task | {"tags": [HOSTILE]}, chinese])
    write_rows(folder / "corpus.jsonl", pages)
    return task["id"]


@contextmanager
def serving(*arguments, token=""):
    parser = argparse.ArgumentParser()
    serve.add_arguments(parser)
    server = serve.server_for(parser.parse_intermixed_args(["--port=0", *map(str, arguments)]), token)
    thread = threading.Thread(target=server.serve_until_stopped)
    thread.start()

    def stop():
        server.should_exit = True
        thread.join()

    try:
        with httpx2.Client(base_url=server.url, timeout=120, trust_env=False) as client:
            client.url, client.stop_server = server.url, stop
            yield client
    finally:
        stop()


def events_in(text):
    """A `wait` is left out, since only a slow machine sends one."""
    events = (json.loads(line[6:]) for line in text.split("\n") if line.startswith("data: "))
    return [event for event in events if event["type"] != "wait"]
