# Keyless web search through the optional `ddgs` package.
_target_: leadline.agent.search.engines.Ddgs
region: us-en  # country and language
timeout_s: 10
