# Not run: no hosted model has been called. It needs OPENAI_API_KEY and dataset.path=FOLDER.
question: Do planning and search help, and at what cost?
overrides: [dataset=file, dataset.limit=100, judge=llm, judge.model=openai, budget_usd=20,
  model=openai_small, "agent=webweaver,react,rewoo,todo,closed_book"]
