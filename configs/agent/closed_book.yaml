_target_: leadline.agent.methods.closed_book.ClosedBook
