_target_: leadline.agent.methods.command.Command
command: ???
