# /// script
# requires-python = ">=3.11"
# dependencies = ["openai-agents==0.30.0"]
# ///
"""A researcher on the OpenAI Agents SDK. It takes its model and its tools from the environment."""

import asyncio
import os
import sys

from agents import Agent, Runner, set_tracing_disabled
from agents.mcp import MCPServerStreamableHttp

INSTRUCTIONS = """Research the question: search, then read the best pages. Answer in Markdown, and end
each sentence with a link to the page that supports it, such as ([source](URL))."""


async def main():
    set_tracing_disabled(True)
    address = {"url": f"{os.environ['LEADLINE_GATEWAY_URL']}/mcp"}
    async with MCPServerStreamableHttp(address, client_session_timeout_seconds=120) as tools:
        agent = Agent(name="researcher", instructions=INSTRUCTIONS, mcp_servers=[tools])
        result = await Runner.run(agent, sys.stdin.read(), max_turns=20)
    print(result.final_output)


asyncio.run(main())
