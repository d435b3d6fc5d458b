# DeepResearch Bench II, scored as drb2/*. It needs judge=llm. Its themes become tags.
_target_: leadline.eval.data.benchmarks.DeepResearchBench2
path: ???  # a clone of the benchmark, or its tasks_and_rubrics.jsonl
limit: null  # run a sample of this many tasks, chosen by `seed`
tags: []  # keep only the tasks with one of these tags
