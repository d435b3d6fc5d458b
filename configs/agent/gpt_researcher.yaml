# GPT Researcher, which uv installs in an environment of its own. See docs/gateway.md.
_target_: leadline.agent.methods.outside.gpt_researcher.GptResearcher
max_iterations: 3  # search queries, besides the question itself
total_words: 1200  # the least that it asks its model for
timeout_s: 600  # for one task
