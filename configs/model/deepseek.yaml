# DeepSeek.
name: deepseek-flash
base_url: https://api.deepseek.com/v1
api_key_env: DEEPSEEK_API_KEY
max_tokens: 32768  # it thinks by default, and at length
tool_choice: auto  # thinking mode refuses "required"
send_seed: false  # not in its API
