# OpenAI.
name: gpt-6-sol
base_url: https://api.openai.com/v1
api_key_env: OPENAI_API_KEY
max_tokens_field: max_completion_tokens
max_tokens: 16384
tool_choice: required
reasoning_effort: none  # chat completions refuse tools at any other effort, the default included
