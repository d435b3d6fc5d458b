# @package _global_
# What does each further call at once save?
# Not run: no hosted model has been called. It needs OPENAI_API_KEY. Its cells share no call.
defaults:
  - override /dataset: starter
  - override /judge: llm
  - override /model: openai_small

dataset:
  limit: 6
judge:
  model: openai
budget_usd: 20
parallel:
  tasks: 1

hydra:
  sweeper:
    params:
      parallel.calls: 1,2,4,8,16
