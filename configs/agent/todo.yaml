_target_: leadline.agent.methods.todo.Todo
