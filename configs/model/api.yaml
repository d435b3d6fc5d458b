# Any OpenAI-compatible server. Every model config takes these settings, and these are their defaults.
name: ???  # the model's id on the server
base_url: ???  # such as http://localhost:8000/v1
api_key_env: null  # the variable that holds the key, if the server wants one
api: chat  # or responses
tool_calls: native  # or schema, for a model that follows a JSON schema but has no tool calls
context_tokens: 128000
max_tokens: 4096  # of one reply
temperature: null  # null leaves it out of the request
price: null  # {input: USD, output: USD} per million tokens; null looks it up
limits:  # how much the model is asked to do at a time
  rounds: 4  # of searches and an outline
  queries: 4  # searches in one round
  pages: 3  # read for one search
  sections: 12  # in a report
  sources: 12  # pieces of evidence behind one section
  evidence_tokens: 1200  # kept from one page
  section_tokens: 16000  # of evidence in one prompt of the writer
  section_words: 500
