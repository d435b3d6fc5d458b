fact:
  _target_: leadline.eval.published.fact.Fact
