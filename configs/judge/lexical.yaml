_target_: leadline.eval.judges.lexical.LexicalJudge
