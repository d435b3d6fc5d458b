"""All that only small models need. `evidence/strategy.py` decides when it is used."""

from pathlib import Path

from leadline.agent.prompts import PROMPTS, Prompts

SMALL_PROMPTS = Prompts(Path(__file__).with_name("prompts"), PROMPTS.folder)
