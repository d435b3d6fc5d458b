"""Where evidence comes from: a corpus, a folder of documents or the web."""
