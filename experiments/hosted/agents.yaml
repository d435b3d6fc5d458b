# @package _global_
# Do planning and search help, and at what cost?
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
      agent: webweaver,react,rewoo,todo,closed_book
