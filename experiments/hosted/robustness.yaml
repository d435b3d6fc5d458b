# Not run: no hosted model has been called. It needs OPENAI_API_KEY and dataset.path=FOLDER.
question: Does ReWOO or ReAct cope better with failing tools?
overrides: [dataset=file, dataset.limit=100, judge=llm, judge.model=openai, budget_usd=20,
  model=openai_small, "agent=rewoo,react", "faults.fail_rate=0,0.3,1"]
