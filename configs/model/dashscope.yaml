# Qwen on Alibaba Cloud's DashScope.
name: qwen-plus
base_url: https://dashscope-intl.aliyuncs.com/compatible-mode/v1  # in mainland China, drop "-intl"
api_key_env: DASHSCOPE_API_KEY
max_tokens: 8192
tool_choice: auto  # "required" is not supported
extra_body:
  enable_thinking: false  # some Qwen models think by default; true needs model.stream
