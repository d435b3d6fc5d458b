question: What do the writer's self-check and the clearing of its context each buy?
overrides: [dataset=starter, model=local_medium]
cells:
  plain: []
  self-check: [agent.self_check=true]
  no clearing: [agent.clear_context=false]
