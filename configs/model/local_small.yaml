# The smallest embedded model.
defaults: [local_medium, _self_]
name: SmolLM2-135M-Instruct
weights: HuggingFaceTB/SmolLM2-135M-Instruct
