# @package _global_
# What does clearing the writer's context between sections buy?
defaults:
  - override /dataset: starter
  - override /model: local_medium

agent:
  writer: sequential

hydra:
  sweeper:
    params:
      agent.clear_context: true,false
