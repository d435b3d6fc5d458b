"""Sentence boundaries in plain text."""

import sentencex

from leadline.agent.text.terms import is_chinese


def split_sentences(text: str) -> list[str]:
    """Return each sentence as a stripped slice of `text`. A line break always ends one."""
    language = "zh" if is_chinese(text) else "en"
    found = (part.strip() for line in text.split("\n") for part in sentencex.segment(language, line))
    return [sentence for sentence in found if sentence]
