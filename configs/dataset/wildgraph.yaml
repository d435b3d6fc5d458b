# WildGraphBench.
_target_: leadline.eval.data.benchmarks.WildGraphBench
path: ???  # a clone of the benchmark
domain: null  # needed if the clone has more than one
limit: null  # run a sample of this many tasks, chosen by `seed`
tags: []  # keep only the tasks with one of these tags
