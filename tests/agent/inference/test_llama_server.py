import asyncio
import json
import signal
import socket
import subprocess
import sys
import time
from contextlib import closing
from urllib.parse import urlsplit

import httpx2
import pytest

from leadline.agent.common.clock import read_clock
from leadline.agent.errors import InputError, TransientError
from leadline.agent.inference.gguf_weights import Weights, resolve_weights
from leadline.agent.inference.llama_server import EmbeddedServer
from leadline.agent.model.endpoint import Endpoint
from leadline.agent.model.settings import ModelSettings
from support.checkpoints import write_checkpoint

OWNER = """
import select, signal, sys
from pathlib import Path
from leadline.agent.inference.llama_server import EmbeddedServer
from leadline.agent.inference.gguf_weights import Weights
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job inherits it ignored
server = EmbeddedServer(Weights(Path(sys.argv[1]), ""), 256, 1, 1)
print(server.base_url, flush=True)
while not select.select([sys.stdin], [], [], 0.05)[0]:  # a signal just before one long wait would not end it
    pass
"""


@pytest.fixture
def tiny(tmp_path):
    return resolve_weights(str(write_checkpoint(tmp_path / "model")), "q8_0")


def ask(server, text, key=None, **parameters):
    return httpx2.post(
        f"{server.base_url}/chat/completions",
        headers={"Authorization": f"Bearer {key or server.api_key}"},
        json={"messages": [{"role": "user", "content": text}], "max_tokens": 1} | parameters,
        timeout=120,
        trust_env=False,
    )


def is_listening(base_url):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", urlsplit(base_url).port)) == 0


def test_it_serves_its_owner_in_silence_until_closed(tiny, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    for name in ("agent", "json", "xllamacpp"):
        (tmp_path / f"{name}.py").write_text("raise SystemExit('a file of the user was imported')")
    capfd.readouterr()
    with closing(EmbeddedServer(tiny, context_tokens=512, slots=2, threads=1)) as server:
        digit = {"grammar": "root ::= [0-9]"}  # random weights may not write valid UTF-8
        assert ask(server, "x" * 450, **digit).json()["usage"]["prompt_tokens"] > 450
        assert "context size" in ask(server, "x" * 600).json()["error"]["message"]
        assert ask(server, "x", key="another").status_code == 401
    server.close()
    assert not is_listening(server.base_url)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_it_ends_with_its_owner(tiny, ending):
    command = [sys.executable, "-c", OWNER, tiny.path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as owner:
        base_url = owner.stdout.readline().strip()
        assert is_listening(base_url)
        owner.send_signal(ending)
        assert owner.wait(30) == -ending
    for _ in range(300):
        if not is_listening(base_url):
            return
        time.sleep(0.1)
    pytest.fail("the server outlived its owner")


def test_a_cut_off_file_is_named(tiny, tmp_path):
    cut = tmp_path / "cut.gguf"
    cut.write_bytes(tiny.path.read_bytes()[:-9000])
    with pytest.raises(InputError, match=r"could not load .*cut\.gguf.*corrupted or incomplete"):
        EmbeddedServer(Weights(cut, ""), 256, 1, 1)


def test_a_missing_openmp_library_is_named(tiny, tmp_path, monkeypatch):
    (tmp_path / "xllamacpp.py").write_text(
        "raise ImportError('libgomp.so.1: cannot open shared object file')"
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    with pytest.raises(InputError, match="install libgomp1"):
        EmbeddedServer(tiny, 256, 1, 1)


@pytest.mark.parametrize("setting", ["0", "two"])
def test_a_wrong_thread_count_is_named(tiny, monkeypatch, setting):
    monkeypatch.setenv("LEADLINE_THREADS", setting)
    with pytest.raises(InputError, match="LEADLINE_THREADS"):
        EmbeddedServer(tiny, 256, 1, None)


@pytest.mark.model
def test_the_real_small_model_answers_repeatably_and_keeps_to_a_schema():
    weights = resolve_weights("HuggingFaceTB/SmolLM2-135M-Instruct", "q8_0")
    with closing(EmbeddedServer(weights, 2048, 1, None)) as server:

        def choice(text, **parameters):
            return ask(server, text, **parameters).json()["choices"][0]

        opening = "The keeper of the lighthouse counted the ships that passed in the night. " * 6
        sampled = {"max_tokens": 16, "temperature": 0.8, "seed": 7, "logprobs": True}
        first = choice(opening + "Go on with the story.", **sampled)
        capital = choice("What is the capital of France?", max_tokens=12, temperature=0)
        assert "Paris" in capital["message"]["content"]
        choice(opening + "Who counted?")
        assert choice(opening + "Go on with the story.", **sampled) == first

        note = {"type": "string", "maxLength": 12}
        properties = {
            "ids": {"type": "array", "items": {"$ref": "#/$defs/Id"}, "minItems": 2, "maxItems": 3},
            "note": {"anyOf": [note, {"type": "null"}]},
        }
        schema = {"type": "object", "properties": properties, "required": ["ids", "note"]}
        schema["$defs"] = {"Id": {"enum": ["ev_41", "ev_97"]}}
        form = {"type": "json_schema", "json_schema": {"name": "reply", "schema": schema}}
        reply = choice("List ten fruits and describe each.", max_tokens=99, seed=1, response_format=form)
        filled = json.loads(reply["message"]["content"])
        assert len(filled["ids"]) in (2, 3)
        assert set(filled["ids"]) <= {"ev_41", "ev_97"}
        assert len(filled["note"] or "") <= 12


@pytest.mark.model
@pytest.mark.parametrize(("is_embedded", "most_dropped"), [(True, 0), (False, 1)])
def test_streams_follow_each_other_with_no_dropped_connection(is_embedded, most_dropped):
    embedded = ModelSettings.preset("local_small")
    body = b'{"messages": [{"role": "user", "content": "Hi"}], "max_tokens": 2, "stream": true}'

    async def count_dropped(server):
        model = embedded if is_embedded else ModelSettings(name="own", base_url=server.base_url)
        endpoint, dropped = Endpoint(model, server.base_url, server.api_key), 0
        for _ in range(20):
            try:
                await endpoint.post("/chat/completions", body, lambda: None, lambda: read_clock() + 60)
            except TransientError:
                dropped += 1
        await endpoint.aclose()
        return dropped

    weights = resolve_weights(embedded.weights, embedded.quantization)
    with closing(EmbeddedServer(weights, 512, 1, 1)) as server:
        assert asyncio.run(count_dropped(server)) <= most_dropped
