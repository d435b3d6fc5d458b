# Start the server first: python experiments/loopback/server.py --queries 4 --sections 8
question: What does each further call at once save? The model is scripted, so only latency means anything.
overrides:
  - model=api
  - model.name=scripted
  - model.base_url=http://127.0.0.1:8099/v1
  - judge=lexical
  - dataset.limit=6
  - parallel.tasks=1
  - parallel.calls=1,2,4,8,16
