# Anthropic, through its OpenAI-compatible endpoint.
name: claude-sonnet-5-5
base_url: https://api.anthropic.com/v1
api_key_env: ANTHROPIC_API_KEY
context_tokens: 200000
max_tokens: 16384  # thinking counts towards it
tool_choice: auto  # recent models refuse "required"
send_seed: false  # ignored
