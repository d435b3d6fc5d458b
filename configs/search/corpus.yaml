# Offline search of a fixed corpus: free and repeatable.
_target_: leadline.agent.search.corpus.CorpusSearch
path: null  # a corpus file or a folder of documents; null takes the task set's own corpus
