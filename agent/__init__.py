"""Research agents and all that they call: models, search, tools and the call journal."""
