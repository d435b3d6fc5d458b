# Add dataset.path=FOLDER, a folder with HotpotQA's tasks.jsonl and corpus.jsonl.
# The model is small. Code places WebWeaver's citations for it, while under GPT Researcher it must write its own.
# GPT Researcher's prompt allows one citation at a paragraph's end, which citation_recall counts against it.
question: On one model, corpus and judge, does WebWeaver complete more tasks than GPT Researcher, on half the tokens?
overrides: [dataset=file, dataset.limit=40, model=local_small]
cells:
  WebWeaver: [agent=webweaver]
  # One query besides the question, and a report that can fit the model's 400 tokens. The defaults are 3 and 1,200.
  GPT Researcher: [agent=gpt_researcher, agent.max_iterations=1, agent.total_words=150, agent.timeout_s=3600]
