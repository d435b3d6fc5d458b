# Not run: no hosted model has been called. It needs OPENAI_API_KEY and dataset.path=FOLDER.
question: Where does the gain from more outline rounds stop?
overrides: [dataset=file, dataset.limit=100, judge=llm, judge.model=openai, budget_usd=20,
  model=openai_small, agent.stop_early=false, "agent.max_rounds=1,2,3,8"]
