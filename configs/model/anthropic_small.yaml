# Anthropic's small tier.
defaults: [anthropic, _self_]
name: claude-haiku-5-5
