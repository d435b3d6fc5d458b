"""The process that holds llama.cpp's server. It runs as a script and imports nothing of Leadline.

It reads one line of settings, answers with its address, and lives until its standard input closes, which the
operating system sees to however the parent ends.
"""

import json
import os
import sys
import threading
from typing import Any


def start(settings: dict[str, Any]) -> Any:
    import xllamacpp

    params = xllamacpp.CommonParams()
    params.model.path = settings["path"]
    params.model_alias = {settings["name"]}  # or replies would name a path of this machine
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [settings["api_key"]]
    params.ui = False
    params.endpoint_slots = False
    params.verbosity = 1  # errors only
    params.n_parallel = settings["slots"]
    params.n_ctx = settings["slots"] * settings["context_tokens"]
    params.cpuparams.n_threads = params.cpuparams_batch.n_threads = settings["threads"]
    params.fit_params = False
    params.warmup = False
    # A cached token may have been computed by another kernel, so replies would depend on earlier requests.
    params.cache_prompt = False
    params.cache_ram_mib = 0
    params.cache_idle_slots = False
    return xllamacpp.Server(params)


def exit_with_parent() -> None:
    os.read(0, 1)  # not through sys.stdin, whose lock would abort a failed start's exit
    os._exit(0)


def main() -> None:
    settings = json.loads(sys.stdin.readline())
    watcher = threading.Thread(target=exit_with_parent, daemon=True)
    watcher.start()
    with os.fdopen(os.dup(1), "w") as answer:
        os.dup2(2, 1)  # whatever llama.cpp prints goes to the log
        server = start(settings)
        answer.write(server.listening_address)
    watcher.join()


if __name__ == "__main__":
    main()
