# @package _global_
# What does each further call at once save? The model is scripted, so only latency means anything.
# Start the server first: python experiments/loopback/server.py --queries 4 --sections 8
defaults:
  - override /model: api
  - override /judge: lexical

model:
  name: scripted
  base_url: http://127.0.0.1:8099/v1
dataset:
  limit: 6
parallel:
  tasks: 1

hydra:
  sweeper:
    params:
      parallel.calls: 1,2,4,8,16
