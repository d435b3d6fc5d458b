question: Where does the gain from more outline rounds stop?
overrides: [dataset=starter, model=local_medium, agent.stop_early=false, "agent.max_rounds=1,2,3,8"]
