# Web search through Tavily.
_target_: leadline.agent.search.engines.Tavily
base_url: https://api.tavily.com
api_key_env: TAVILY_API_KEY  # the variable that holds the key
fee_usd: 0.008  # for one search
timeout_s: 20
