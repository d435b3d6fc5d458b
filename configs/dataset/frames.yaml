# FRAMES, scored as frames/accuracy. Its kinds of reasoning become tags.
_target_: leadline.eval.data.short_answers.Frames
path: ???  # test.tsv, or its folder
limit: null  # run a sample of this many tasks, chosen by `seed`
tags: []  # keep only the tasks with one of these tags
