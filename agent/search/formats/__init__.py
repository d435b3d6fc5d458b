"""Documents as text: one module for each family of formats."""
