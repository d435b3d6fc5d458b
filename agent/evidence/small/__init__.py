"""All that only small models need, apart from `prompts/small/`. `evidence/strategy.py` decides when it is used."""
