# @package _global_
# Does ReWOO or ReAct cope better with failing tools?
# Not run: no hosted model has been called. It needs OPENAI_API_KEY and dataset.path=FOLDER.
defaults:
  - override /dataset: file
  - override /judge: llm
  - override /model: openai_small

dataset:
  path: ???
  limit: 100
judge:
  model: openai
budget_usd: 20

hydra:
  sweeper:
    params:
      agent: rewoo,react
      faults.fail_rate: 0,0.3,1
