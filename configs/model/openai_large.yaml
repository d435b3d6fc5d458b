# OpenAI's large tier.
defaults: [openai, _self_]
name: gpt-6.3-astra
