race:
  _target_: leadline.eval.published.race.Race
  path: ???
