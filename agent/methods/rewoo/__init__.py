"""ReWOO: plan once, work the plan as a dependency graph, solve."""
