# The model is small. Code places WebWeaver's citations for it, while under GPT Researcher it must write its own.
# GPT Researcher's prompt allows one citation at a paragraph's end, which citation_recall counts against it.
question: On one model, corpus and judge, does WebWeaver complete more tasks than GPT Researcher, on half the tokens?
cells:
  WebWeaver: [agent=webweaver, dataset=starter_extended, dataset.limit=40]
  GPT Researcher:  # its smallest search, and a report that fits the model's 400 tokens
    [agent=gpt_researcher, agent.max_iterations=1, agent.total_words=150, agent.timeout_s=3600,
     dataset=starter_extended, dataset.limit=40]
