# Your running service as the agent, with one POST for each task. See docs/own-agent.md.
_target_: leadline.agent.methods.outside.service.Http
url: ???
api_key_env: null  # the variable that holds its key, if it wants one
report_path: null  # where the report is in a JSON reply, such as messages.-1.content
timeout_s: 600  # for one attempt
attempts: 5  # while it answers 429 or 5xx; then the task is lost
