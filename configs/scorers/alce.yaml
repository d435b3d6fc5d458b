alce:
  _target_: leadline.eval.published.alce.Alce
