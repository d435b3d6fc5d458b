# self-check.yaml, clearing.yaml and memory.yaml in one sweep, with the slow memory cells on the smallest model.
question: What do the self-check, context clearing and layered memory buy?
cells:
  WebWeaver: [dataset=starter]
  self-check: [dataset=starter, agent.self_check=true]
  no clearing: [dataset=starter, agent.clear_context=false]
  no memory: [dataset=starter_memory, model=local_small, agent=react, agent.memory=none]
  layered memory: [dataset=starter_memory, model=local_small, agent=react, agent.memory=layered]
