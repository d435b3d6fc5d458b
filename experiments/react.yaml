# Add dataset.path=FOLDER, as for webweaver.yaml. Its 40 tasks include these 30, so reuse= that sweep.
question: Does WebWeaver's outline beat ReAct on the largest local model?
overrides: [dataset=file, dataset.limit=30, model=local_large]
cells:
  ReAct: [agent=react, agent.max_steps=2]
  WebWeaver: [agent=webweaver]
