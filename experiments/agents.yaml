# @package _global_
# Do planning and search help, and at what cost?
# Add dataset.path=FOLDER, a folder with HotpotQA's tasks.jsonl and corpus.jsonl.
defaults:
  - override /dataset: file
  - override /model: local_small

dataset:
  path: ???
  limit: 20

hydra:
  sweeper:
    params:
      agent: webweaver,react,rewoo,todo,closed_book
