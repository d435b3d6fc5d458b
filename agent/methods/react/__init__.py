"""ReAct: thought, one tool call and its result, in a single history."""
