# Google's small tier.
defaults: [gemini, _self_]
name: gemini-3.5-flash-lite
