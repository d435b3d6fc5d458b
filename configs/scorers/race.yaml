# DeepResearch Bench's RACE: report quality against a reference report.
race:
  _target_: leadline.eval.published.race.Race
  path: ???  # a clone of the benchmark
  prompts: own  # or benchmark, to read them from `path`
  extraction: parser  # or model: what removes the citations
  swap: true  # judge again with the reference first
  model: null  # a chat model of its own; null uses the judge's
