_target_: leadline.eval.data.benchmarks.DeepResearchBench
path: ???
