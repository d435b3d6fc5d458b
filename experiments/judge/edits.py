"""True and false edits of real sentences.

Rules make the copies, negations, changed numbers, changed names and invented clauses. The paraphrases, short
answers and changed facts in rewordings.jsonl were written and labelled by a model. Alternate sentences go to
fitting and to testing, and the two halves share no invented clause and no substitute name.
"""

import random
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import orjson

from leadline.experiments.judge.sentences import Sentence, draw

TRUE_KINDS = ("copy", "paraphrase", "short")
RULE_SENTENCES = 80

CLAUSES = {
    "en": [
        ", which led to a lawsuit",
        ", and critics called it a disaster",
        ", thanks to a grant from the government",
        ", despite strong protests from local residents",
        " and later won a national prize",
        " after a long dispute over money",
        ", making it the most profitable in the industry",
        ", a fact that surprised most experts",
        ", according to a leaked internal memo",
        ", mainly for tax reasons",
    ],
    "zh": [
        "，并因此引发了诉讼",
        "，评论界认为这是一场灾难",
        "，这得益于政府的专项拨款",
        "，尽管当地居民强烈抗议",
        "，后来还获得了国家大奖",
        "，此前曾因资金问题争执多年",
        "，成为业内利润最高的项目",
        "，这让多数专家感到意外",
        "，消息来自一份泄露的内部文件",
        "，主要是出于税务考虑",
    ],
}
NAMES = {
    "en": ["Henderson", "Lisbon", "Nakamura", "Oracle", "Norway", "Fletcher", "Toronto", "Siemens"],
    "zh": ["王建国", "李明华", "葡萄牙", "墨西哥", "成都", "南京", "丰田", "西门子"],
}
_NAME = {
    "en": re.compile(r"(?<=[a-z,] )[A-Z][a-z]{3,}"),
    # Chinese has no capitals, so these are places, foreign surnames, titles and the subjects of articles.
    "zh": re.compile(
        "[中美英法德韩]国|日本|香港|台湾|北京|上海|广州|巴黎|伦敦|巴西|埃及|加拿大|意大利|浙江|江苏|广东"
        r"|(?<=·)\w{2}|(?<=《)\w{2,4}|^\w{2,4}(?=（)"
    ),
}
_NEGATIONS = {
    "en": [
        (r" not\b", ""),
        (r"\b(is|was|are|were|will|can)\b(?!['’])", r"\1 not"),
        (r"\b(has|had)\b(?!['’])", r"\1 never"),
    ],
    "zh": [
        ("不(?=[是会能可需])", ""),
        ("(?<![但于或而还])是", "不是"),
        ("(?<![拥所还具没设])有", "没有"),
        ("(位于|属于|可以|能够|支持)", r"不\1"),
        ("(成为|获得|加入|参加|担任|进入)了?", r"并未\1"),
    ],
}


@dataclass(frozen=True)
class Edit:
    kind: str
    claim: str
    source: Sentence

    @property
    def true(self) -> bool:
        return self.kind in TRUE_KINDS


def edits(data: Path, language: str, *, held_out: bool) -> Iterator[Edit]:
    rows = map(orjson.loads, Path(__file__).with_name("rewordings.jsonl").read_bytes().splitlines())
    rewordings = {row.pop("source"): row for row in rows}
    half = slice(int(held_out), None, 2)
    sentences = draw(data, language)
    reworded = [sentence for sentence in sentences if sentence.key in rewordings]
    others = [sentence for sentence in sentences if sentence.key not in rewordings]
    for sentence in (reworded + others)[:RULE_SENTENCES][half]:
        rng = random.Random(sentence.key)
        yield Edit("copy", sentence.text, sentence)
        for kind, claim in _falsified(sentence.text, sentence.page, language, half, rng):
            yield Edit(kind, claim, sentence)
        if written := rewordings.get(sentence.key):
            yield from (Edit(kind, claim, sentence) for kind, claim in written.items())
            _, claim = rng.choice(list(_falsified(written["paraphrase"], sentence.page, language, half, rng)))
            yield Edit("falsified_paraphrase", claim, sentence)


def _falsified(
    text: str, page: str, language: str, half: slice, rng: random.Random
) -> Iterator[tuple[str, str]]:
    yield "invented_clause", text[:-1] + rng.choice(CLAUSES[language][half]) + text[-1]
    for pattern, replacement in _NEGATIONS[language]:
        if re.search(pattern, text):
            yield "negation", re.sub(pattern, replacement, text, count=1)
            break
    if numbers := list(re.finditer(r"\d+", text)):
        found = rng.choice(numbers)
        yield "changed_number", _put(text, found, str(int(found[0]) + rng.randint(1, 9)))
    if named := list(_NAME[language].finditer(text)):
        # Half of the substitutes come from the same page, where looking the name up does not expose them.
        nearby = sorted({name for name in _NAME[language].findall(page) if name not in text})
        pool = nearby if nearby and rng.random() < 0.5 else NAMES[language][half]
        yield "changed_name", _put(text, rng.choice(named), rng.choice(pool))


def _put(text: str, found: re.Match[str], replacement: str) -> str:
    return text[: found.start()] + replacement + text[found.end() :]
