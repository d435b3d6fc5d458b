# The largest embedded model.
defaults: [local_medium, _self_]
name: SmolLM2-1.7B-Instruct
weights: HuggingFaceTB/SmolLM2-1.7B-Instruct
quantization: q4_0
