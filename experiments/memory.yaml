# @package _global_
# Does layered memory help with follow-up questions?
defaults:
  - override /dataset: starter_memory
  - override /model: local_medium
  - override /agent: react

hydra:
  sweeper:
    params:
      agent.memory: none,window,layered
