"""Build an ONNX graph from a DeBERTa-v3, RoBERTa or BERT classifier's weights, with no PyTorch.

The graph reads one unpadded pair of texts, so an answer never depends on what else was in a batch.
The embedding table is always stored in 8 bits, and the layers' matrices are where `quantized` is set.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray
from onnx import ModelProto, NodeProto, TensorProto, helper, numpy_helper

Array = NDArray[Any]


class _Graph:
    def __init__(
        self,
        config: Mapping[str, Any],
        weight: Callable[[str], Array],
        quantized: bool,
    ) -> None:
        self.config = config
        self.weight = weight
        self.quantized = quantized
        self.layers: list[str] = []  # each one's output
        self.heads: int = config["num_attention_heads"]
        self.width: int = config["hidden_size"]
        self.marks_spans = config["architectures"][0].endswith("ForQuestionAnswering")
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def op(self, kind: str, *inputs: str | Array, **attributes: Any) -> str:
        names = [value if isinstance(value, str) else self._constant(value) for value in inputs]
        output = f"value_{len(self.nodes)}"
        self.nodes.append(helper.make_node(kind, names, [output], **attributes))
        return output

    def _constant(self, value: Array) -> str:
        self.constants.append(numpy_helper.from_array(value, f"constant_{len(self.constants)}"))
        return self.constants[-1].name

    def lookup(self, name: str, rows: str) -> str:
        table, scale = _quantize_rows(self.weight(f"{name}.weight"))
        found = self.op("Gather", table, rows)
        return self.op("Mul", self.op("Cast", found, to=TensorProto.FLOAT), self.op("Gather", scale, rows))

    def linear(self, x: str, name: str) -> str:
        matrix, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        if self.quantized and ".layer." in name:
            return self.op("Add", self._integer_product(x, matrix), bias)
        return self.op("Gemm", x, matrix, bias, transB=1)

    def _integer_product(self, x: str, matrix: Array) -> str:
        """Each token has its own scale. With one for all, a few tokens' outliers round the others to zero."""
        op, one, zero = self.op, np.array(1, np.float32), np.array(128, np.uint8)
        integers, scale = _quantize_rows(matrix)
        step = op("Div", op("ReduceMax", op("Abs", x), np.array([1])), one * 127)
        rounded = op("QuantizeLinear", op("Div", x, step), one, zero)
        product = op(
            "MatMulIntegerToFloat", rounded, integers.T, one, scale[:, 0], zero, domain="com.microsoft"
        )
        return op("Mul", product, step)

    def norm(self, x: str, name: str) -> str:
        gain, bias = self.weight(f"{name}.LayerNorm.weight"), self.weight(f"{name}.LayerNorm.bias")
        return self.op("LayerNormalization", x, gain, bias, epsilon=self.config["layer_norm_eps"])

    def by_head(self, x: str, name: str) -> str:
        split = self.op("Reshape", self.linear(x, name), np.array([0, self.heads, -1]))
        return self.op("Transpose", split, perm=[1, 0, 2])

    def match(self, query: str, key: str) -> str:
        return self.op("MatMul", query, self.op("Transpose", key, perm=[0, 2, 1]))

    def finish_layer(self, x: str, scores: str, value: str, terms: int, layer: int, name: str) -> str:
        scaled = self.op("Div", scores, np.array(math.sqrt(terms * self.width / self.heads), np.float32))
        mixed = self.op("Transpose", self.op("MatMul", self.op("Softmax", scaled), value), perm=[1, 0, 2])
        mixed = self.op("Reshape", mixed, np.array([0, -1]))
        is_last = layer == self.config["num_hidden_layers"] - 1
        if is_last and not self.marks_spans:  # a classifier reads the first token alone
            x, mixed = (self.op("Gather", rows, np.array([0])) for rows in (x, mixed))
        attended = self.op("Add", x, self.linear(mixed, f"{name}.attention.output.dense"))
        x = self.norm(attended, f"{name}.attention.output")
        wide = self.op("Gelu", self.linear(x, f"{name}.intermediate.dense"))
        x = self.norm(self.op("Add", x, self.linear(wide, f"{name}.output.dense")), f"{name}.output")
        self.layers.append(x)
        return x

    def positions(self) -> str:
        return self.op("Range", np.array(0), self.op("Size", "tokens"), np.array(1))


def _quantize_rows(matrix: Array) -> tuple[Array, Array]:
    scale = np.abs(matrix).max(axis=1, keepdims=True).clip(1e-9) / 127
    return np.rint(matrix / scale).astype(np.int8), scale


def _roberta(graph: _Graph) -> str:
    op = graph.op
    places = op("Add", graph.positions(), np.array(graph.config["pad_token_id"] + 1))
    x = op(
        "Sum",
        graph.lookup("roberta.embeddings.word_embeddings", "tokens"),
        graph.lookup("roberta.embeddings.position_embeddings", places),
        graph.weight("roberta.embeddings.token_type_embeddings.weight"),
    )
    x = _plain_encoder(graph, x, "roberta")
    if graph.marks_spans:  # each token's score as the answer's first, and as its last
        return op("Reshape", graph.linear(x, "qa_outputs"), np.array([1, -1]))
    return graph.linear(op("Tanh", graph.linear(x, "classifier.dense")), "classifier.out_proj")


def _bert(graph: _Graph) -> str:
    op = graph.op
    separators = op("Cast", op("Equal", "tokens", np.array(_BERT_SEPARATOR)), to=TensorProto.INT64)
    in_second_text = op("CumSum", separators, np.array(0), exclusive=1)
    x = op(
        "Sum",
        graph.lookup("bert.embeddings.word_embeddings", "tokens"),
        graph.lookup("bert.embeddings.position_embeddings", graph.positions()),
        graph.lookup("bert.embeddings.token_type_embeddings", in_second_text),
    )
    x = _plain_encoder(graph, x, "bert")
    return graph.linear(op("Tanh", graph.linear(x, "bert.pooler.dense")), "classifier")


def _plain_encoder(graph: _Graph, x: str, model: str) -> str:
    x = graph.norm(x, f"{model}.embeddings")
    for layer in range(graph.config["num_hidden_layers"]):
        name = f"{model}.encoder.layer.{layer}"
        query, key, value = (graph.by_head(x, f"{name}.attention.self.{part}") for part in _PARTS)
        x = graph.finish_layer(x, graph.match(query, key), value, 1, layer, name)
    return x


def _deberta(graph: _Graph) -> str:
    op = graph.op
    longest = graph.config["max_position_embeddings"]
    gaps = op("Sub", op("Unsqueeze", graph.positions(), np.array([1])), graph.positions())
    buckets = op(
        "Gather", _buckets(longest, graph.config["position_buckets"]), op("Add", gaps, np.array(longest))
    )
    # A short text needs only the middle of the table of distances.
    low, high = (op("Reshape", op(kind, buckets), np.array([1])) for kind in ("ReduceMin", "ReduceMax"))
    high = op("Add", high, np.array(1))
    from_query = op("Expand", op("Sub", buckets, low), np.array([graph.heads, 1, 1]))
    from_key = op("Transpose", from_query, perm=[0, 2, 1])

    distances = graph.weight("deberta.encoder.rel_embeddings.weight")
    distances = (distances - distances.mean(1, keepdims=True)) / distances.std(1, keepdims=True)
    distances = distances * graph.weight("deberta.encoder.LayerNorm.weight")
    distances += graph.weight("deberta.encoder.LayerNorm.bias")

    def by_distance(x: str, projection: str, index: str) -> str:
        table = distances @ graph.weight(f"{projection}.weight").T + graph.weight(f"{projection}.bias")
        table = table.reshape(len(table), graph.heads, -1).transpose(1, 2, 0)
        return op(
            "GatherElements", op("MatMul", x, op("Slice", table, low, high, np.array([2]))), index, axis=2
        )

    x = graph.norm(graph.lookup("deberta.embeddings.word_embeddings", "tokens"), "deberta.embeddings")
    for layer in range(graph.config["num_hidden_layers"]):
        name = f"deberta.encoder.layer.{layer}"
        projections = [f"{name}.attention.self.{part}_proj" for part in _PARTS]
        query, key, value = (graph.by_head(x, projection) for projection in projections)
        scores = op(
            "Sum",
            graph.match(query, key),
            by_distance(query, projections[1], from_query),
            op("Transpose", by_distance(key, projections[0], from_key), perm=[0, 2, 1]),
        )
        x = graph.finish_layer(x, scores, value, 3, layer, name)
    return graph.linear(op("Gelu", graph.linear(x, "pooler.dense")), "classifier")


def _buckets(longest: int, count: int) -> Array:
    """Map each distance from -longest up to its row: near ones exactly, far ones on a log scale."""
    gaps, near = np.arange(-longest, longest), count // 2
    far = np.ceil(np.log(np.abs(gaps).clip(near) / near) / math.log((longest - 1) / near) * (near - 1)) + near
    rows = np.where(np.abs(gaps) <= near, gaps, far * np.sign(gaps)) + count
    return rows.clip(0, 2 * count - 1).astype(np.int64)


_PARTS = ("query", "key", "value")
_LABELS = ("entailment", "not_entailment", "neutral", "contradiction")
_BERT_SEPARATOR = 102
_ENCODERS = {"deberta-v2": _deberta, "roberta": _roberta, "bert": _bert}


def build_graph(config: Mapping[str, Any], weight: Callable[[str], Array], quantized: bool) -> ModelProto:
    """Return a model from `tokens` to its one score, or to its labels' probabilities with entailment first.

    A second output has every token's state before the last layer.
    """
    graph = _Graph(config, weight, quantized)
    output, labels = _ENCODERS[config["model_type"]](graph), config.get("label2id", {})
    if len(labels) > 1:
        order = [labels[label] for label in _LABELS if label in labels]
        output = graph.op("Gather", graph.op("Softmax", output), np.array(order), axis=1)
    body = helper.make_graph(
        graph.nodes,
        "entailment",
        [helper.make_tensor_value_info("tokens", TensorProto.INT64, ["length"])],
        [
            helper.make_tensor_value_info(output, TensorProto.FLOAT, [1, len(labels) or "scores"]),
            helper.make_tensor_value_info(graph.layers[-2], TensorProto.FLOAT, ["length", graph.width]),
        ],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", 20), helper.make_opsetid("com.microsoft", 1)]
    return helper.make_model(body, opset_imports=opsets, ir_version=10)
