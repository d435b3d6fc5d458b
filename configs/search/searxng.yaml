_target_: leadline.agent.search.engines.SearXNG
