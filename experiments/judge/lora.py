"""DeBERTa's upper layers in PyTorch, with LoRA. The layers below them run once, in the product's ONNX graph."""

import math
from collections.abc import Callable, Mapping

import torch
from torch.nn import functional

from leadline.agent.inference.onnx_graph import distance_rows

RANK = 8
GAIN = 2  # LoRA's alpha over its rank
_ADAPTED = (
    "attention.self.query_proj",
    "attention.self.key_proj",
    "attention.self.value_proj",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)


class UpperLayers:
    """Mirrors `onnx_graph.py` from the layer `first` on, in bfloat16."""

    def __init__(self, config: Mapping, weight: Callable[[str], torch.Tensor], first: int) -> None:
        self.config, self.heads = config, config["num_attention_heads"]
        self.layers = [f"deberta.encoder.layer.{at}" for at in range(first, config["num_hidden_layers"])]
        self.rows = torch.from_numpy(
            distance_rows(config["max_position_embeddings"], config["position_buckets"])
        )
        self.frozen, self.adapter, self.distances = {}, {}, {}
        for name in [
            *(f"{layer}.{part}" for layer in self.layers for part in _ADAPTED),
            "pooler.dense",
            "classifier",
        ]:
            self.frozen[name] = weight(f"{name}.weight").bfloat16(), weight(f"{name}.bias").bfloat16()
            outputs, inputs = self.frozen[name][0].shape
            self.adapter[f"{name}.down"] = (torch.randn(inputs, RANK) / math.sqrt(inputs)).requires_grad_()
            self.adapter[f"{name}.up"] = torch.zeros(RANK, outputs, requires_grad=True)
        for name in [
            "deberta.encoder",
            *(f"{at}.{part}" for at in self.layers for part in ("attention.output", "output")),
        ]:
            self.frozen[name] = (
                weight(f"{name}.LayerNorm.weight").float(),
                weight(f"{name}.LayerNorm.bias").float(),
            )
        table = self._norm(
            weight("deberta.encoder.rel_embeddings.weight").float(), "deberta.encoder"
        ).bfloat16()
        for name in (f"{layer}.{part}" for layer in self.layers for part in _ADAPTED[:2]):
            self.distances[name] = self._by_head(functional.linear(table, *self.frozen[name])).contiguous()

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        """Return the log-odds of entailment."""
        at = torch.arange(len(x))
        rows = self.rows[at[:, None] - at + self.config["max_position_embeddings"]]
        for layer in self.layers:
            # The classifier reads the first token alone.
            x = self._layer(x, layer, rows[:1] if layer == self.layers[-1] else rows)
        logits = self._linear(functional.gelu(self._linear(x, "pooler.dense")), "classifier")[0].float()
        entailed = torch.arange(len(logits)) == self.config["label2id"]["entailment"]
        return logits[entailed][0] - logits[~entailed].logsumexp(0)

    def export(self) -> dict[str, torch.Tensor]:
        return {
            name: (value.detach() * (GAIN if name.endswith(".up") else 1)).half()
            for name, value in self.adapter.items()
        }

    def _layer(self, x: torch.Tensor, layer: str, rows: torch.Tensor) -> torch.Tensor:
        to_query, to_key, to_value, to_output, to_wide, to_narrow = (f"{layer}.{part}" for part in _ADAPTED)
        low = x.bfloat16()
        key, value = (self._by_head(self._linear(low, name)) for name in (to_key, to_value))
        query, x = self._by_head(self._linear(low[: len(rows)], to_query)), x[: len(rows)]
        used = slice(int(rows.min()), int(rows.max()) + 1)
        index = (rows - used.start).expand(self.heads, -1, -1)
        scores = (
            (query @ key.mT).float()
            + (query @ self.distances[to_key][:, used].mT).gather(2, index)
            + (self.distances[to_query][:, used] @ key.mT).gather(1, index)
        )
        mixed = (scores / math.sqrt(3 * key.shape[-1])).softmax(-1).bfloat16() @ value
        x = self._norm(
            x + self._linear(mixed.transpose(0, 1).flatten(1), to_output), f"{layer}.attention.output"
        )
        return self._norm(
            x + self._linear(functional.gelu(self._linear(x, to_wide)), to_narrow), f"{layer}.output"
        )

    def _linear(self, x: torch.Tensor, name: str) -> torch.Tensor:
        x = x.bfloat16()
        down, up = (self.adapter[f"{name}.{part}"].bfloat16() for part in ("down", "up"))
        return functional.linear(x, *self.frozen[name]).addmm(x @ down, up, alpha=GAIN)

    def _norm(self, x: torch.Tensor, name: str) -> torch.Tensor:
        return functional.layer_norm(x, x.shape[-1:], *self.frozen[name], self.config["layer_norm_eps"])

    def _by_head(self, x: torch.Tensor) -> torch.Tensor:
        return x.unflatten(1, (self.heads, -1)).transpose(0, 1)
