# Web search through Brave.
_target_: leadline.agent.search.engines.Brave
base_url: https://api.search.brave.com/res/v1
api_key_env: BRAVE_API_KEY  # the variable that holds the key
fee_usd: 0.005  # for one search
timeout_s: 20
