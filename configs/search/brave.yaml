# Web search through Brave. A run stores the results, which needs a plan with storage rights: see docs/search.md.
_target_: leadline.agent.search.engines.Brave
base_url: https://api.search.brave.com/res/v1
api_key_env: BRAVE_API_KEY  # the variable that holds the key
fee_usd: 0.005  # for one search
language: null  # such as de or zh-hant; null takes each task's language
timeout_s: 20
