# Google's large tier.
defaults: [gemini, _self_]
name: gemini-3.1-pro-preview
