# Offline search of a fixed corpus: free and repeatable.
_target_: leadline.agent.search.corpus.CorpusSearch
path: null  # a corpus file or a folder of documents; null takes the task set's own corpus
encoding: null  # of the folder's text files that are not UTF-8, such as cp1252 or gbk
