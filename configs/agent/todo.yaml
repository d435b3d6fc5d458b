# A to-do list: splits the question into subtasks, researches each, then writes the report.
_target_: leadline.agent.methods.todo.Todo
min_subtasks: 3
max_subtasks: 5  # and at most the planner model's limits.sections
