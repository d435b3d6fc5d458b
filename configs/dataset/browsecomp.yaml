# BrowseComp, scored as browsecomp/accuracy. Its questions stay in the run folder.
_target_: leadline.eval.data.short_answers.BrowseComp
path: ???  # browse_comp_test_set.csv, or its folder
limit: null  # run a sample of this many tasks, chosen by `seed`
tags: []  # keep only the tasks with one of these tags
