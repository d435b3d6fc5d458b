nuggets:
  _target_: leadline.eval.published.coverage.Nuggets
