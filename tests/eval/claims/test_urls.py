import pytest

from leadline.eval.claims.urls import url_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("https://a.org/cost", "HTTPS://A.org:443/cost/#:~:text=ten,turbines"),
        ("https://a.org", "https://a.org/#top"),
        ("https://a.org/p?id=1", "https://a.org/p?utm_source=chatgpt.com&id=1&UTM_medium=x"),
        ("https://a.org/中 (b)", "https://a.org/%E4%b8%AD%20%28b%29"),
        ("https://a.org/a%2fb", "https://a.org/a%2Fb"),
        ("doi:10.1038/nature11152", "https://doi.org/10.1038/nature11152"),
        ("corpus://set/a b", "corpus://set/a%20b"),
    ],
)
def test_spellings_of_one_address_share_a_key(one, other):
    assert url_key(one) == url_key(other)


def test_different_addresses_keep_different_keys():
    urls = [
        *(
            f"https://a.org/{path}"
            for path in ["cost", "costs", "Cost", "cost?id=1", "cost?id=2", "a/b", "a%2Fb"]
        ),
        *(f"https://a.org/{path}" for path in ["a%252Fb", "#/one", "#/two", "%D6%D0", "%D6%D1"]),
        "https://a.org:8443/cost",
        "https://b.a.org/cost",
        "corpus://set/C",
        "corpus://set/C#",
        "file:///notes.jsonl#1",
        "file:///notes.jsonl#2",
        "http://[broken",
        "",
    ]
    assert len(set(map(url_key, urls))) == len(urls)
