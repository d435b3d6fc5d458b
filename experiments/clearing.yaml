question: What does clearing the writer's context between sections buy?
overrides: [dataset=starter, model=local_medium, agent.writer=sequential, "agent.clear_context=true,false"]
