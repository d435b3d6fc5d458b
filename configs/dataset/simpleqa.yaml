# SimpleQA, scored as simpleqa/*. Its topics and types of answer become tags.
_target_: leadline.eval.data.short_answers.SimpleQa
path: ???  # simple_qa_test_set.csv, or its folder
limit: null  # run a sample of this many tasks, chosen by `seed`
tags: []  # keep only the tasks with one of these tags
