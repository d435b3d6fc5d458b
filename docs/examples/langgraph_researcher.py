# /// script
# requires-python = ">=3.11"
# dependencies = ["langgraph==1.3.6", "langchain-openai==1.8.11", "tavily-python==0.8.5"]
# ///
"""A researcher on LangGraph, with Tavily's client for its tools."""

import os
import sys

from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition
from tavily import TavilyClient

INSTRUCTIONS = """Research the question: search, then read the best pages. Answer in Markdown, and end
each sentence with a link to the page that supports it, such as ([source](URL))."""

tavily = TavilyClient(api_base_url=f"{os.environ['LEADLINE_GATEWAY_URL']}/tavily")


def search(query: str) -> dict:
    """Search for pages."""
    return tavily.search(query)


def read(url: str) -> dict:
    """Read the page at a URL."""
    return tavily.extract(url)


model = ChatOpenAI(model="any").bind_tools([search, read])


def think(state: MessagesState) -> dict:
    return {"messages": [model.invoke([("system", INSTRUCTIONS), *state["messages"]])]}


graph = StateGraph(MessagesState).add_node(think).add_node("tools", ToolNode([search, read]))
graph.add_edge(START, "think").add_conditional_edges("think", tools_condition).add_edge("tools", "think")
print(graph.compile().invoke({"messages": [("user", sys.stdin.read())]})["messages"][-1].text)
