# The bundled starter tasks, with their own corpus of a made-up world.
_target_: leadline.eval.data.local.BundledDataset
name: starter  # a folder of datasets/
parts: [tasks]  # the task files in it
limit: null  # run a sample of this many tasks, chosen by `seed`
tags: []  # keep only the tasks with one of these tags
