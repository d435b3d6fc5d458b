# Any OpenAI-compatible server. Set api_key_env if it wants a key.
name: ???
base_url: ???
