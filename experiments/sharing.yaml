# Start the server first: python experiments/loopback/server.py
question: What do the cells of a sweep save by sharing calls? The model is scripted, so only tokens mean anything.
overrides:
  - model=api
  - model.name=scripted
  - model.base_url=http://127.0.0.1:8099/v1
  - judge=lexical
  - agent.stop_early=false
  - agent.max_rounds=1,2,3,4
  - roles.writer.name=first,second
