# A model served by vLLM.
name: ???  # as served
base_url: http://localhost:8000/v1
tool_calls: schema  # native calls need --enable-auto-tool-choice and a --tool-call-parser
context_tokens: 32768  # at most the server's --max-model-len
