# The starter tasks and the extended ones.
defaults: [starter, _self_]
parts: [tasks, extended]
