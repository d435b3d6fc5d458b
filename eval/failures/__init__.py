"""Why tasks went wrong, and the test sets made from them."""
