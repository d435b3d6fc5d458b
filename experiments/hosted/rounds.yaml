# @package _global_
# Where does the gain from more outline rounds stop?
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
agent:
  stop_early: false

hydra:
  sweeper:
    params:
      agent.max_rounds: 1,2,3,8
