# Google Gemini, through its OpenAI-compatible endpoint.
name: gemini-3.8-flash
base_url: https://generativelanguage.googleapis.com/v1beta/openai
api_key_env: GEMINI_API_KEY
context_tokens: 200000
max_tokens: 16384  # thinking counts towards it
tool_choice: auto  # "required" refuses schemas with long enums or nested list limits
send_seed: false  # refused
