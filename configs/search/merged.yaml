# Several engines at once, with their results merged.
_target_: leadline.agent.search.engines.Merged
engines: [tavily, brave]  # also searxng and ddgs; set one up with keys such as search.brave.fee_usd
