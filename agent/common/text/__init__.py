"""Sentences, terms and passages, in English and Chinese."""
