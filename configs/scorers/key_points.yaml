# The share of a task's key points that the report covers.
key_points:
  _target_: leadline.eval.published.coverage.KeyPoints
