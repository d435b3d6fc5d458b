# Follow-up questions on the starter corpus, which test memory.
defaults: [starter, _self_]
parts: [memory]
