# Anthropic's large tier.
defaults: [anthropic, _self_]
name: claude-opus-5-5
