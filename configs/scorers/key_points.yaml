key_points:
  _target_: leadline.eval.published.coverage.KeyPoints
