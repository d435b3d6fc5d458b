# @package _global_
# Does ReWOO or ReAct cope better with failing tools?
defaults:
  - override /dataset: starter
  - override /model: local_medium

hydra:
  sweeper:
    params:
      agent: rewoo,react
      faults.fail_rate: 0,0.3,1
