# The baseline: the writer model answers from memory, with no search. It has no settings.
_target_: leadline.agent.methods.closed_book.ClosedBook
