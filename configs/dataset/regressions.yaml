# The bundled regression tasks.
defaults: [starter, _self_]
name: regressions
