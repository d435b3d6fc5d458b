# Not run: no hosted model has been called. It needs OPENAI_API_KEY.
question: What do the self-check, context clearing and layered memory buy?
overrides: [model=openai_small, judge=llm, judge.model=openai, budget_usd=20]
cells:
  WebWeaver: [dataset=starter_extended, agent.writer=sequential]
  self-check: [dataset=starter_extended, agent.writer=sequential, agent.self_check=true]
  no clearing: [dataset=starter_extended, agent.clear_context=false]
  no memory: [dataset=starter_memory, agent=react, agent.memory=none]
  layered memory: [dataset=starter_memory, agent=react, agent.memory=layered]
