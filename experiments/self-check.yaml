question: What does the writer's self-check buy?
overrides: [dataset=starter, model=local_medium, "agent.self_check=false,true"]
