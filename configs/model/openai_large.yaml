# OpenAI's large tier.
defaults: [openai, _self_]
name: gpt-6-astra
# It always reasons, so chat completions refuse it tools. It takes a response schema instead.
reasoning_effort: medium
tool_calls: schema
max_tokens: 32768
