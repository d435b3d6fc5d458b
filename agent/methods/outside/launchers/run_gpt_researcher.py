"""Reads a question from standard input, and prints GPT Researcher's report."""

import asyncio
import json
import sys
from contextlib import redirect_stdout


async def research(question: str) -> str:
    from gpt_researcher import GPTResearcher  # type: ignore[import-not-found]

    researcher = GPTResearcher(question, verbose=False)
    await researcher.conduct_research()
    return str(await researcher.write_report())


if __name__ == "__main__":
    with redirect_stdout(sys.stderr):  # it prints its logs and errors
        report = asyncio.run(research(sys.stdin.buffer.read().decode()))
    if not report.strip():
        sys.exit("GPT Researcher returned no report.")
    print(json.dumps({"article": report}))
