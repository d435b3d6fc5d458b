"""Whether a text supports a claim: evidence selection, exact checks and entailment models."""
