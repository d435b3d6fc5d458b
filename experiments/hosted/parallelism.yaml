# Not run: no hosted model has been called. It needs OPENAI_API_KEY. Its cells share no call.
question: What does each further call at once save?
overrides: [dataset=starter, dataset.limit=6, judge=llm, judge.model=openai, budget_usd=20,
  model=openai_small, parallel.tasks=1, "parallel.calls=1,2,4,8,16"]
