# Your own program as the agent, run once for each task. See docs/own-agent.md.
_target_: leadline.agent.methods.command.Command
command: ???  # split as a shell would, though no shell runs it
gateway: false  # true answers its model calls and searches with the run's `model` and `search`
timeout_s: 600  # for one task
max_output_mb: 32
