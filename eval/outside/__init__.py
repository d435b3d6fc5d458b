"""Reports and scores that were made elsewhere, or earlier, turned into runs."""
