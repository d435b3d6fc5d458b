# Add dataset.path=FOLDER, a folder with the tasks.jsonl and corpus.jsonl of WildGraphBench's technology domain.
question: Do search and the writer's self-check pay on the largest local model?
overrides: [dataset=file, dataset.limit=40, model=local_large]
cells:
  closed book: [agent=closed_book]
  WebWeaver: [agent=webweaver]
  self-check: [agent=webweaver, agent.self_check=true]
