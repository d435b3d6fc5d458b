"""Words a claim so that it can be read alone. Context goes into the hypothesis, where it cannot be evidence."""

import re

from leadline.agent.common.text.language import language_of
from leadline.agent.common.text.terms import words
from leadline.eval.claims.context import Context

_POINTS_BACK = re.compile(
    r"(?:[^,.]{1,40}, )?\b(?i:he|she|it|they|his|her|its|their|this|these|that|those)\b"
    r"|(?:[^，。]{1,12}，|在)?(?:[他她它其该]|此人|这)"
)
_LONGEST_FRAGMENT = {"en": 4, "zh": 7}  # words, or characters
_LONGEST_LEAD = 300  # characters


def is_fragment(claim: str) -> bool:
    """Whether the claim says nothing without what leads into it, as a short answer or a list item may."""
    return len(words(claim)) <= _LONGEST_FRAGMENT.get(language_of(claim), 0) and not _POINTS_BACK.match(claim)


def find_lead(claim: str, context: Context) -> str:
    """Return the words that the claim continues, or nothing if it stands alone."""
    _, _, label = context.heading.partition(" > ")
    if context.cells or not (is_fragment(claim) or _POINTS_BACK.match(claim)):
        lead = ""
    elif context.before.endswith((":", "：")) or (context.before and _POINTS_BACK.match(claim)):
        lead = context.before
    elif label:
        lead = f"{label.rstrip(':：')}:"
    else:
        lead = context.question if is_fragment(claim) and not context.before else ""
    return lead if len(lead) <= _LONGEST_LEAD else ""
