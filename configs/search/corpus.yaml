_target_: leadline.agent.search.corpus.CorpusSearch
