"""Makes a request that overflowed about half as long."""

from collections.abc import Sequence

from leadline.agent.model.wire import Message

_SHORTEST_LINE = 160


def shrink_messages(messages: Sequence[Message]) -> list[Message]:
    """Cut the longest lines first. Each piece of evidence is one line, so all keep their ids and a share."""
    lengths = [len(line) for message in messages for line in _text(message).split("\n")]
    target = sum(lengths) // 2
    cap = max(lengths)
    while cap > _SHORTEST_LINE and sum(min(length, cap) for length in lengths) > target:
        cap = max(cap * 4 // 5, _SHORTEST_LINE)
    texts = ["\n".join(line[:cap] for line in _text(message).split("\n")) for message in messages]

    if sum(map(len, texts)) > target * 3 // 2:  # many short lines: drop the middle of the longest message
        longest = max(range(len(texts)), key=lambda index: len(texts[index]))
        lines = texts[longest].split("\n")
        ends = max(len(lines) // 4, 3)
        if len(lines) > 2 * ends:
            texts[longest] = "\n".join([*lines[:ends], *lines[-ends:]])
    return [
        message | {"content": text} if text else message
        for message, text in zip(messages, texts, strict=True)
    ]


def _text(message: Message) -> str:
    content = message.get("content")
    return content if isinstance(content, str) and message["role"] != "system" else ""
