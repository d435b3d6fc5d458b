"""Sentence embeddings from a small English model, which is loaded at first use."""

import threading
from collections.abc import Sequence
from functools import cache, partial
from typing import TYPE_CHECKING, Any

from leadline.agent.inference.hub import hub_file, stop_run_on_error
from leadline.agent.inference.onnx_runtime import onnx_session

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

MODEL = "Xenova/all-MiniLM-L6-v2"
DIMENSIONS = 384
LONGEST_TEXT = 256  # tokens, as the model was published; the rest of a text is not read

_CHARACTERS_READ = 32 * LONGEST_TEXT  # so that a long page is not tokenized only to be cut
_turn = threading.Lock()  # a call already uses every core


def embed(texts: Sequence[str]) -> "NDArray[np.float32]":
    """Return one unit vector a text, so that a dot product is a cosine. It blocks while the model runs."""
    import numpy as np

    vectors = np.empty((len(texts), DIMENSIONS), np.float32)
    # One text at a time wastes no work on padding, and no vector depends on its neighbours.
    for row, text in enumerate(texts):
        with _turn, stop_run_on_error():
            tokenize, session = _load()
            ids = np.array([tokenize(text[:_CHARACTERS_READ]).ids], np.int64)
            inputs = {
                "input_ids": ids,
                "attention_mask": np.ones_like(ids),
                "token_type_ids": np.zeros_like(ids),
            }
            mean = session.run(None, inputs)[0][0].mean(axis=0)
        vectors[row] = mean / np.linalg.norm(mean)
    return vectors


@cache
def _load() -> tuple[Any, Any]:
    from tokenizers import Tokenizer, Truncation

    session = onnx_session(hub_file(MODEL, "onnx/model.onnx"))
    tokenizer = Tokenizer.from_file(str(hub_file(MODEL, "tokenizer.json"))).compile()
    cut = Truncation(LONGEST_TEXT)
    return partial(tokenizer.encode, encode_special_tokens=True, padding=None, truncation=cut), session
