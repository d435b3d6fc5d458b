_target_: leadline.eval.data.benchmarks.WildGraphBench
path: ???
