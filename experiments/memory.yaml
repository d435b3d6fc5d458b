question: Does layered memory help with follow-up questions?
overrides: [dataset=starter_memory, model=local_medium, agent=react, "agent.memory=none,window,layered"]
