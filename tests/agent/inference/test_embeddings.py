from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from leadline.agent.inference.embeddings import embed


def test_no_texts_give_an_empty_table():
    assert embed([]).shape == (0, 384)


@pytest.mark.model
def test_a_paraphrase_is_closer_than_a_text_that_shares_words():
    question, paraphrase, other = embed(
        ["How tall is the tower?", "What height does that spire reach?", "How old is the cheese?"]
    )
    assert question @ paraphrase > question @ other + 0.2


@pytest.mark.model
def test_each_text_has_one_unit_vector_in_any_company():
    texts = ["A short one.", "", "灯塔 [SEP] 有多高", "A very long page. " * 50_000]
    together = embed(texts)
    with ThreadPoolExecutor(4) as pool:
        apart = np.vstack(list(pool.map(embed, [[text] for text in texts])))
    assert np.array_equal(together, apart)
    assert np.linalg.norm(together, axis=1) == pytest.approx(1, abs=1e-5)
