_target_: leadline.eval.judges.llm.LlmJudge
