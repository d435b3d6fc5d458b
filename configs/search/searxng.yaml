# Web search through your own SearXNG server.
_target_: leadline.agent.search.engines.SearXNG
base_url: http://localhost:8080  # it must allow the JSON format
timeout_s: 20
