"""Turns a Llama-architecture safetensors checkpoint into a GGUF file, one tensor at a time."""

from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401  (teaches NumPy bfloat16)
import numpy as np
import orjson
from numpy.typing import NDArray
from rich.console import Console
from rich.progress import track
from safetensors import SafetensorError, safe_open

from leadline.agent.common.records import Json
from leadline.agent.errors import InputError

TensorType = gguf.GGMLQuantizationType

_USE_GGUF = "Name a GGUF file or repository of this model instead."
_BLOCK = 32  # values that share a scale in q8_0 and q4_0


def check_convertible(folder: Path, name: str) -> None:
    """Refuse, from the small files alone, a model that would convert into something else."""
    config = _read(folder / "config.json")
    if config.get("model_type") != "llama":
        raise InputError(
            f"{name} is a {config.get('model_type')!r} model, and only 'llama' is converted. {_USE_GGUF}"
        )
    rope = config.get("rope_scaling") or config.get("rope_parameters") or {}
    if rope.get("rope_type", rope.get("type", "default")) != "default":
        raise InputError(f"{name} scales its rotary positions, which is not converted. {_USE_GGUF}")
    splitter = _read(folder / "tokenizer.json").get("pre_tokenizer") or {}
    if [step["type"] for step in splitter.get("pretokenizers", [])] != ["Digits", "ByteLevel"]:
        raise InputError(f"{name} has a tokenizer unlike SmolLM's, which is not converted. {_USE_GGUF}")
    if not _chat_template(folder):
        raise InputError(f"{name} has no chat template. Name its instruction-tuned version.")


def convert(folder: Path, name: str, quantization: str, target: Path) -> None:
    config = _read(folder / "config.json")
    kind = gguf.GGMLQuantizationType[quantization.upper()]
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_file_type(gguf.LlamaFileType[f"MOSTLY_{quantization.upper()}"])
    writer.add_quantization_version(gguf.GGML_QUANT_VERSION)
    try:
        _add_shape(writer, config)
        _add_tokenizer(writer, folder, config)
        _write_tensors(writer, folder, config, kind, f"Converting {name}")
    except (KeyError, SafetensorError) as error:
        raise InputError(f"{name} is damaged or not a plain Llama model ({error!r}). {_USE_GGUF}") from error
    finally:
        writer.close()


def _read(path: Path) -> Json:
    try:
        content: Json = orjson.loads(path.read_bytes())
    except (OSError, orjson.JSONDecodeError) as error:
        raise InputError(f"Cannot read {path}: {error}. Name a whole model folder or a GGUF file.") from error
    return content


def _chat_template(folder: Path) -> str:
    if (file := folder / "chat_template.jinja").exists():
        return file.read_text(encoding="utf-8")
    template = _read(folder / "tokenizer_config.json").get("chat_template")
    return template if isinstance(template, str) else ""


def _head_size(config: Json) -> int:
    return int(config.get("head_dim") or config["hidden_size"] // config["num_attention_heads"])


def _add_shape(writer: gguf.GGUFWriter, config: Json) -> None:
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config.get("num_key_value_heads") or config["num_attention_heads"])
    writer.add_key_length(_head_size(config))
    writer.add_value_length(_head_size(config))
    writer.add_rope_dimension_count(_head_size(config))
    writer.add_rope_freq_base((config.get("rope_parameters") or config).get("rope_theta", 10_000))
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path, config: Json) -> None:
    tokenizer = _read(folder / "tokenizer.json")
    tokens = {index: (text, gguf.TokenType.NORMAL) for text, index in tokenizer["model"]["vocab"].items()}
    for added in tokenizer["added_tokens"]:
        kind = gguf.TokenType.CONTROL if added["special"] else gguf.TokenType.USER_DEFINED
        tokens[added["id"]] = (added["content"], kind)
    rows = [tokens.get(i, (f"[PAD{i}]", gguf.TokenType.UNUSED)) for i in range(config["vocab_size"])]
    merges = tokenizer["model"]["merges"]
    end = config["eos_token_id"]

    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([text for text, _ in rows])
    writer.add_token_types([kind for _, kind in rows])
    writer.add_token_merges([pair if isinstance(pair, str) else " ".join(pair) for pair in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(end[0] if isinstance(end, list) else end)
    writer.add_add_bos_token(False)
    writer.add_chat_template(_chat_template(folder))


def _write_tensors(writer: gguf.GGUFWriter, folder: Path, config: Json, kind: TensorType, title: str) -> None:
    """Write the table of tensors from their shapes first, so that only one is ever in memory."""
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    plan = []
    for shard in sorted(folder.glob("model*.safetensors")):
        with safe_open(shard, "numpy") as tensors:
            for key in sorted(tensors.keys()):
                name = names.get_name(key, try_suffixes=(".weight",))
                if name is None:
                    raise KeyError(key)
                shape = tensors.get_slice(key).get_shape()
                stored = _storage(name, shape, kind)
                size = int(np.prod(gguf.quant_shape_to_byte_shape(shape, stored)))
                writer.add_tensor_info(name, shape, np.dtype(np.float32), size, stored)
                plan.append((shard, key, name, stored))
    if not plan:
        raise InputError(f"{folder} holds no model.safetensors. {_USE_GGUF}")

    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for shard, key, name, stored in track(plan, title, console=Console(stderr=True), transient=True):
        with safe_open(shard, "numpy") as tensors:
            values = tensors.get_tensor(key).astype(np.float32)
        if name.endswith(("attn_q.weight", "attn_k.weight")):
            values = _interleave_halves(values, _head_size(config))
        writer.write_tensor_data(gguf.quantize(values, stored))


def _storage(name: str, shape: list[int], wanted: TensorType) -> TensorType:
    if len(shape) == 1:
        return TensorType.F32
    if shape[-1] % _BLOCK:
        return TensorType.F16
    if wanted == TensorType.Q4_0 and name in ("token_embd.weight", "output.weight"):
        return TensorType.Q8_0  # these give the logits, where four bits hurt most
    return wanted


def _interleave_halves(weight: NDArray[np.float32], head_size: int) -> NDArray[np.float32]:
    """llama.cpp rotates neighbouring values of a head, where Transformers pairs its two halves."""
    return weight.reshape(-1, 2, head_size // 2, weight.shape[1]).swapaxes(1, 2).reshape(weight.shape)
