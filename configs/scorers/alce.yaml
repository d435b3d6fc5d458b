# ALCE's citation recall and precision.
alce:
  _target_: leadline.eval.published.alce.Alce
