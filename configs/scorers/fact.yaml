# DeepResearch Bench's FACT: citation accuracy and effective citations.
fact:
  _target_: leadline.eval.published.fact.Fact
  prompts: own  # or benchmark, to read them from `path`
  extraction: parser  # or model: what finds the cited statements
  path: null  # a clone of the benchmark
  model: null  # a chat model of its own; null uses the judge's
