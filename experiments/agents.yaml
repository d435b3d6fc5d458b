# Add dataset.path=FOLDER, a folder with HotpotQA's tasks.jsonl and corpus.jsonl.
question: Do planning and search help, and at what cost?
overrides: [dataset=file, dataset.limit=20, model=local_small, "agent=webweaver,react,rewoo,todo,closed_book"]
