import hashlib
import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import gguf
import numpy as np
import pytest
from huggingface_hub import constants
from safetensors.numpy import load_file

from leadline.agent.errors import InputError
from leadline.agent.inference.gguf_weights import resolve_weights
from support.checkpoints import write_checkpoint


@pytest.fixture(autouse=True)
def empty_cache(own_cache, monkeypatch, tmp_path):
    monkeypatch.setenv("LEADLINE_CACHE", str(tmp_path / "cache"))


class HubHandler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.requests.append(self.path)
        path = self.path.partition("?")[0].removeprefix("/api/models")
        _, owner, name, action, _, *file = path.split("/")
        files = self.server.repositories.get(f"{owner}/{name}")
        if files is None:
            return self.answer(404, b"", {"X-Error-Code": "RepoNotFound"})
        if action == "tree":
            listing = [{"type": "file", "path": path, "size": 1, "oid": "0"} for path in files]
            return self.answer(200, json.dumps(listing).encode(), {})
        if (content := files.get("/".join(file))) is None:
            return self.answer(404, b"", {"X-Error-Code": "EntryNotFound"})
        return self.answer(200, content, {"ETag": hashlib.sha256(content).hexdigest()})

    do_HEAD = do_GET

    def answer(self, status, content, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(content), "X-Repo-Commit": "a" * 40}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content)

    def log_message(self, *_):
        pass


@pytest.fixture
def hub(monkeypatch, tmp_path):
    with ThreadingHTTPServer(("127.0.0.1", 0), HubHandler) as server:
        server.repositories, server.requests = {}, []
        address = f"http://127.0.0.1:{server.server_port}"
        template = address + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "ENDPOINT", address)
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
        monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def files_of(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(("quantization", "tolerance"), [("f16", 1e-6), ("q8_0", 0.01), ("q4_0", 0.2)])
def test_conversion_keeps_the_weights_and_interleaves_each_heads_halves(tmp_path, quantization, tolerance):
    folder = write_checkpoint(tmp_path / "model")
    stored = {t.name: t for t in gguf.GGUFReader(resolve_weights(str(folder), quantization).path).tensors}
    original = load_file(folder / "model.safetensors")
    interleaved = [head + half + i for head in (0, 32) for i in range(16) for half in (0, 16)]
    for part, rows in {"q": interleaved, "k": interleaved, "v": range(64)}.items():
        tensor = stored[f"blk.0.attn_{part}.weight"]
        expected = original[f"model.layers.0.self_attn.{part}_proj.weight"].astype(np.float32)[rows]
        assert tensor.tensor_type.name == quantization.upper()
        assert gguf.dequantize(tensor.data, tensor.tensor_type) == pytest.approx(expected, abs=tolerance)


def test_the_fingerprint_follows_the_content_and_not_the_place(tmp_path):
    folder = write_checkpoint(tmp_path / "model")
    first = resolve_weights(str(folder), "q8_0")
    second = resolve_weights(str(write_checkpoint(folder, seed=1)), "q8_0")
    assert first.fingerprint != second.fingerprint
    for weights in (first, second):
        copy = shutil.copy2(weights.path, tmp_path / "copy.gguf")
        assert resolve_weights(str(copy), "q8_0").fingerprint == weights.fingerprint


def test_callers_at_the_same_time_get_one_whole_file(tmp_path, capsys):
    folder = str(write_checkpoint(tmp_path / "model"))
    with ThreadPoolExecutor(4) as pool:
        assert len(set(pool.map(resolve_weights, [folder] * 4, ["q8_0"] * 4))) == 1
    assert capsys.readouterr().out == ""


def test_a_failed_conversion_leaves_no_model_behind(tmp_path):
    shard = write_checkpoint(tmp_path / "model") / "model.safetensors"
    shard.write_bytes(shard.read_bytes()[:5000])
    with pytest.raises(InputError, match="damaged"):
        resolve_weights(str(shard.parent), "q8_0")
    assert {file.suffix for file in (tmp_path / "cache" / "models").iterdir()} <= {".lock"}


@pytest.mark.parametrize(
    ("spec", "cause"),
    [("missing.gguf", "no file"), ("notes.txt", "not a GGUF"), (".", "config.json"), ("a/b/c", "neither")],
)
def test_a_wrong_path_is_named(hub, tmp_path, monkeypatch, spec, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.txt").write_text("hello")
    with pytest.raises(InputError, match=cause):
        resolve_weights(spec, "q8_0")


def test_a_converted_repository_needs_neither_the_network_nor_its_download(hub, tmp_path):
    hub.repositories["acme/tiny"] = files_of(write_checkpoint(tmp_path / "model"))
    first = resolve_weights("acme/tiny", "q8_0")
    shutil.rmtree(tmp_path / "hub")
    hub.requests.clear()
    assert resolve_weights("acme/tiny", "q8_0") == first
    assert hub.requests == []


@pytest.mark.parametrize(
    ("changes", "cause"),
    [({"model_type": "qwen2"}, "qwen2"), ({"rope_scaling": {"rope_type": "llama3"}}, "rotary")],
)
def test_an_unsupported_model_is_refused_before_its_weights_are_downloaded(hub, tmp_path, changes, cause):
    hub.repositories["acme/other"] = files_of(write_checkpoint(tmp_path / "model", **changes))
    with pytest.raises(InputError, match=cause):
        resolve_weights("acme/other", "q8_0")
    assert not any("safetensors" in path for path in hub.requests)


@pytest.mark.parametrize(
    ("spec", "quantization", "chosen"),
    [
        ("acme/gguf", "q4_0", "m-Q4_0.gguf"),
        ("acme/gguf", "f16", "m-fp16.gguf"),
        ("acme/gguf", "q8_0", "m-Q8_0-00001-of-00002.gguf"),
        ("acme/gguf:m-bf16.gguf", "q8_0", "m-bf16.gguf"),
    ],
)
def test_a_gguf_repository_gives_the_file_asked_for_and_then_stays_offline(hub, spec, quantization, chosen):
    endings = ["Q4_0", "Q4_0_4_4", "bf16", "fp16", "mmproj-f16", "Q8_0-00001-of-00002", "Q8_0-00002-of-00002"]
    hub.repositories["acme/gguf"] = {f"m-{end}.gguf": b"GGUF" + end.encode() for end in endings}
    first = resolve_weights(spec, quantization)
    hub.requests.clear()
    assert first.path.name == chosen
    assert len(list(first.path.parent.iterdir())) == (2 if "-of-" in chosen else 1)
    assert resolve_weights(spec, quantization) == first
    assert hub.requests == []


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("acme/typo", "Check the spelling"),
        ("acme/gguf", "one of m-Q4_K_M.gguf"),
        ("acme/gguf:absent.gguf", "absent.gguf"),
        ("acme/empty", "no GGUF or safetensors"),
    ],
)
def test_a_wrong_repository_is_named(hub, spec, cause):
    hub.repositories |= {"acme/gguf": {"m-Q4_K_M.gguf": b"GGUF"}, "acme/empty": {"README.md": b""}}
    with pytest.raises(InputError, match=cause):
        resolve_weights(spec, "q8_0")


@pytest.mark.parametrize("spec", ["acme/tiny", "acme/tiny:m.gguf"])
def test_being_offline_is_named(hub, monkeypatch, spec):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match="cannot be reached"):
        resolve_weights(spec, "q8_0")
