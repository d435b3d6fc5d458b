# The default: a small model that Leadline downloads and runs itself, with no key.
name: SmolLM2-360M-Instruct
weights: HuggingFaceTB/SmolLM2-360M-Instruct
quantization: q8_0
# These models ignore `tools`, but llama.cpp enforces a JSON schema.
tool_calls: schema
context_tokens: 8192
max_tokens: 400
temperature: 0.0
timeout_s: 1800
limits:  # far below the defaults, which api.yaml explains
  rounds: 2  # code writes the second search, from what the first found
  queries: 1
  pages: 2
  sections: 2
  sources: 3
  evidence_tokens: 400
  section_tokens: 420
  section_words: 35
  searches_question: true  # the question itself is the first search
  reads: false  # BM25 chooses pages and passages, with no model call
  reranks: true  # a cross-encoder reorders BM25's choice
  cites: false  # the model writes plain sentences, and code cites the closest evidence
