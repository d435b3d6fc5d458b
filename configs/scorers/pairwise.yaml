# The judge's preference between each report and a baseline's.
pairwise:
  _target_: leadline.eval.published.pairwise.Pairwise
  path: ???  # the baseline: a run folder, or a file or folder of reports
  trials: 3  # in each order
