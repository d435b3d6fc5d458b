# @package _global_
# Do more outline rounds pay? Give dataset.path: HotpotQA's last 70 tasks, with its corpus.
defaults:
  - override /dataset: file
  - override /model: local_medium

dataset:
  path: ???

agent:
  stop_early: false

hydra:
  sweeper:
    params:
      agent.max_rounds: 1,3
