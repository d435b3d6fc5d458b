question: Does ReWOO or ReAct cope better with failing tools?
overrides: [dataset=starter, model=local_medium, "agent=rewoo,react", "faults.fail_rate=0,0.3,1"]
