# DeepResearch Bench. Its topics become tags.
_target_: leadline.eval.data.benchmarks.DeepResearchBench
path: ???  # a clone of the benchmark, or its query.jsonl
limit: null  # run a sample of this many tasks, chosen by `seed`
tags: []  # keep only the tasks with one of these tags
