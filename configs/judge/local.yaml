_target_: leadline.eval.judges.local.LocalJudge
