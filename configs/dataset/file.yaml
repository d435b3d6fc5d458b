# Your own tasks. See docs/datasets.md.
_target_: leadline.eval.data.local.FileDataset
path: ???  # a file of tasks, or a folder with tasks.* and, if you have one, corpus.*
limit: null  # run a sample of this many tasks, chosen by `seed`
tags: []  # keep only the tasks with one of these tags
