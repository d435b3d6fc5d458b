# @package _global_
# Where does the gain from more outline rounds stop?
defaults:
  - override /dataset: starter
  - override /model: local_medium

agent:
  stop_early: false

hydra:
  sweeper:
    params:
      agent.max_rounds: 1,2,3,8
