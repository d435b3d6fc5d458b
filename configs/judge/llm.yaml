# Checks claims with a language model. See docs/judges.md.
_target_: leadline.eval.judges.llm.LlmJudge
model: ???  # a config from model/, as in judge.model=openai
