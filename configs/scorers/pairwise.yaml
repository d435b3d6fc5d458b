pairwise:
  _target_: leadline.eval.published.pairwise.Pairwise
  path: ???
