# A model served by Ollama.
name: ???  # as `ollama list` shows it
base_url: http://localhost:11434/v1
timeout_s: 600  # requests queue, and the first one loads the model
tool_calls: schema  # enforced for every model, while tool_choice is ignored
# Ollama cuts a longer prompt without a word. Raise this only together with OLLAMA_CONTEXT_LENGTH.
context_tokens: 4096
max_tokens: 1024
reasoning_effort: none  # a model that can think does so by default, and would fill max_tokens
limits:
  queries: 3
  pages: 2
  sections: 5
  sources: 5
  page_tokens: 2000
  evidence_tokens: 350
  section_words: 250
