"""Claims and their citations, read from any Markdown report without a model."""
