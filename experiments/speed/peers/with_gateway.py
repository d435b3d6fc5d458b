"""One task's requests, from a program behind the gateway. See overhead.py."""

import json
import os
from http.client import HTTPConnection
from pathlib import Path

sizes = json.loads(Path("workload.json").read_bytes())[int(os.environ["LEADLINE_TASK_ID"])]
connection = HTTPConnection(os.environ["OPENAI_BASE_URL"].split("/")[2])
headers = {"Authorization": f"Bearer {os.environ['OPENAI_API_KEY']}"}
for size in sizes:
    body = {"model": "any", "messages": [{"role": "user", "content": "word " * (size // 5)}]}
    connection.request("POST", "/v1/chat/completions", json.dumps(body), headers)
    json.load(connection.getresponse())["choices"]
print("Done.")
