"""From search results to evidence with ids, and from cited text to a report."""
