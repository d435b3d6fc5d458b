"""The floor: the calls of workload.json through the bare SDK, with nothing stored or scored."""

import asyncio
import json
import sys
from pathlib import Path

import openai


async def main(url: str, at_once: int) -> None:
    client = openai.AsyncOpenAI(base_url=url, api_key="none")
    tasks = iter(json.loads(Path("workload.json").read_bytes()))

    async def worker() -> None:
        for sizes in tasks:
            for size in sizes:
                text = "word " * (size // 5)
                await client.chat.completions.create(
                    model="peer", messages=[{"role": "user", "content": text}]
                )

    await asyncio.gather(*(worker() for _ in range(at_once)))


asyncio.run(main(sys.argv[1], int(sys.argv[2])))
