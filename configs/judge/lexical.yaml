# Checks claims by their words and numbers, with no model. See docs/judges.md.
_target_: leadline.eval.judges.lexical.LexicalJudge
