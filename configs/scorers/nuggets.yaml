# Nugget recall, as in TREC RAG.
nuggets:
  _target_: leadline.eval.published.coverage.Nuggets
  path: null  # rows of qid and nuggets; null makes each key point a vital nugget
