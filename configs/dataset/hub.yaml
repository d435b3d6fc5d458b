# One split of a Hugging Face data set.
_target_: leadline.eval.data.hub.HubDataset
path: ???  # a name on the Hub, or a folder
config: null
split: null
revision: null  # a commit, which pins the data
columns: {}  # field to column, such as {question: query}; empty finds them by their usual names
limit: null  # run a sample of this many tasks, chosen by `seed`
tags: []  # keep only the tasks with one of these tags
