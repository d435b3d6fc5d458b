"""A Llama checkpoint with random weights, small enough to convert and serve in a blink."""

import json

import ml_dtypes
import numpy as np
from gguf.vocab import bytes_to_unicode
from safetensors.numpy import save_file

WIDTH = 64
CHATML = (
    "{% for m in messages %}<|im_start|>{{ m.role }}\n{{ m.content }}<|im_end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)


def write_checkpoint(folder, seed=0, **changes):
    folder.mkdir(exist_ok=True)
    tokens = ["<|im_start|>", "<|im_end|>", *bytes_to_unicode().values(), "th"]
    config = {
        "model_type": "llama",
        "vocab_size": len(tokens),
        "max_position_embeddings": 2048,
        "num_hidden_layers": 1,
        "hidden_size": WIDTH,
        "intermediate_size": WIDTH,
        "num_attention_heads": 2,
        "rms_norm_eps": 1e-5,
        "bos_token_id": 0,
        "eos_token_id": 1,
    }
    tokenizer = {
        "model": {"vocab": {text: i for i, text in enumerate(tokens)}, "merges": [["t", "h"]]},
        "added_tokens": [{"id": i, "content": tokens[i], "special": True} for i in (0, 1)],
        "pre_tokenizer": {"pretokenizers": [{"type": "Digits"}, {"type": "ByteLevel"}]},
    }
    (folder / "config.json").write_text(json.dumps(config | changes))
    (folder / "tokenizer.json").write_text(json.dumps(tokenizer))
    (folder / "tokenizer_config.json").write_text(json.dumps({"chat_template": CHATML}))

    layers = [f"self_attn.{part}" for part in "qkvo"] + [f"mlp.{part}" for part in ("gate", "up", "down")]
    shapes = {f"layers.0.{layer}_proj": (WIDTH, WIDTH) for layer in layers}
    shapes |= dict.fromkeys(
        ["norm", "layers.0.input_layernorm", "layers.0.post_attention_layernorm"], (WIDTH,)
    )
    shapes["embed_tokens"] = (len(tokens), WIDTH)
    random = np.random.default_rng(seed)
    tensors = {
        f"model.{name}.weight": random.normal(0, 0.3, shape).astype(ml_dtypes.bfloat16)
        for name, shape in shapes.items()
    }
    save_file(tensors, folder / "model.safetensors")
    return folder
