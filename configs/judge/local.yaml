# Checks claims with a small model on this machine, at no cost. See docs/judges.md.
_target_: leadline.eval.judges.local.LocalJudge
