# @package _global_
# What do the cells of a sweep save by sharing calls? The model is scripted, so only tokens mean anything.
# Start the server first: python experiments/loopback/server.py
defaults:
  - override /model: api
  - override /judge: lexical

model:
  name: scripted
  base_url: http://127.0.0.1:8099/v1
agent:
  stop_early: false

hydra:
  sweeper:
    params:
      agent.max_rounds: 1,2,3,4
      roles.writer.name: first,second
