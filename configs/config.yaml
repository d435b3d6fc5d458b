# The main settings of a run, with their defaults. `leadline run --show` prints every setting.
defaults:
  - _self_
  - agent: webweaver
  - model: local_medium
  - dataset: starter
  - search: corpus
  - judge: local
  - scorers: []  # extra metrics, such as [fact, race]

roles:  # another model for one role, as in roles.writer=openai_small; null uses `model`
  planner: null
  reader: null
  writer: null

prompts:
  path: null  # a folder of templates that replace the shipped ones; `leadline prompts --to DIR` copies them

out: null  # the run's folder; null makes runs/DATE-NAME
repeats: 1  # runs of each task
seed: 0  # decides the sample of tasks, sampling seeds and injected faults
as_of: null  # the date that prompts and prices use; null is today
budget_usd: null  # a cap on what the run or the whole sweep spends
reuse: null  # a run whose recorded calls are used where the request is unchanged
replay: null  # a run whose recorded calls are the only ones allowed

parallel:  # how many at once
  calls: 16  # model and web calls, over everything
  tasks: null  # null is as many as `calls`, or one on an embedded model
  queries: 4  # in one task
  sections: 12  # in one task
  cells: 1  # of a sweep

limits:  # for one task, which fails if it reaches one
  tokens: null
  seconds: null

faults:  # the share of tool calls made to fail or stall, to test an agent
  fail_rate: 0.0
  slow_rate: 0.0

tracking:  # MLflow
  enabled: true  # the Python API leaves it off
  uri: null  # null takes MLFLOW_TRACKING_URI, else mlflow.db in the working folder
  experiment: leadline
