# Not run: no hosted model has been called. It needs OPENAI_API_KEY and dataset.path=FOLDER.
question: What does each hosted tier buy?
overrides: [dataset=file, dataset.limit=100, judge=llm, judge.model=openai, budget_usd=20]
cells:
  small: [model=openai_small]
  medium: [model=openai]
  large: [model=openai_large]
  large plans, small reads and writes: [model=openai_small, roles.planner=openai_large]
