# @package _global_
# What does the writer's self-check buy?
defaults:
  - override /dataset: starter
  - override /model: local_medium

hydra:
  sweeper:
    params:
      agent.self_check: false,true
