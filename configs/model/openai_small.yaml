# OpenAI's small tier.
defaults: [openai, _self_]
name: gpt-6-luna
