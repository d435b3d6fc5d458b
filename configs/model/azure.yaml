# A deployment on Azure OpenAI.
name: ???  # your deployment
base_url: ???  # https://RESOURCE.openai.azure.com/openai/v1
api_key_env: AZURE_OPENAI_API_KEY
api_key_header: api-key
price_provider: azure
max_tokens_field: max_completion_tokens
max_tokens: 8192  # Azure counts the whole cap against the tokens allowed a minute
tool_choice: required
