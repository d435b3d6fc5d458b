# Each component's defaults are the fields of its class. `leadline run --show` prints them all.
defaults:
  - agent: webweaver
  - model: local_medium
  - dataset: starter
  - search: corpus
  - judge: local
  - scorers: []
  - _self_

tracking:
  enabled: true
