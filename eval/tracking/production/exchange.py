"""One traced request, and how to find its texts in the shapes that frameworks record."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple
from urllib.parse import quote

from leadline.agent.common.files.cells import cell_data, cell_text
from leadline.agent.common.files.columns import plain_name
from leadline.agent.common.records import digest
from leadline.agent.search.base import Page

_ASKERS = ("user", "human")
_TOOL_RESULTS = ("tool", "function_call_output")
_QUESTION_KEYS = (
    *("question", "query", "userquery", "userinput", "userquestion", "usermessage", "querystr", "messages"),
    *("input", "inputs", "request", "prompt", "message", "task", "contents"),
)
_ANSWER_KEYS = (
    *("article", "report", "finalreport", "answer", "response", "outputtext", "output", "result"),
    *("choices", "messages", "message", "parts", "content", "text"),
)
_TEXT_KEYS = ("pagecontent", "rawcontent", "content", "text", "body", "snippet")
_ADDRESS_KEYS = ("docuri", "url", "uri", "link", "href", "source", "sourceid", "filepath", "id")


class Feedback(NamedTuple):
    name: str
    value: str
    comment: str = ""
    label: str = ""  # the rater's own word for a value
    is_human: bool = False


@dataclass
class Exchange:
    id: str
    feedback: list[Feedback] = field(default_factory=list)
    questions: list[str] = field(default_factory=list)  # the last is the one that was answered
    response: str = ""
    expectations: dict[str, object] = field(default_factory=dict)
    pages: list[Page] = field(default_factory=list)


def find_questions(value: Any) -> list[str]:
    """Return what the user said, in a function's arguments or in chat messages."""
    value = cell_data(value)
    if isinstance(value, str):
        return [cell_text(value)]
    if isinstance(value, list):
        return [text for message in value if (text := _read_user_message(message))]
    if not isinstance(value, dict):
        return []
    if "role" in value:
        return find_questions([value])
    named = {plain_name(str(key)): item for key, item in value.items()}
    found = (find_questions(named[key]) for key in _QUESTION_KEYS if key in named)
    # An only argument is the question under any name. Among several, a guess could take a user's id.
    return next(filter(None, found), find_questions(*named.values()) if len(named) == 1 else [])


def _read_user_message(message: Any) -> str:
    if isinstance(message, list):  # LangChain has (role, text) pairs, and batches of conversations
        if len(message) == 2 and isinstance(message[0], str):
            return _join_text(message[1]) if message[0] in _ASKERS else ""
        return "".join(find_questions(message)[-1:])
    if isinstance(message, dict) and (message.get("role") or message.get("type")) in _ASKERS:
        return _join_text(message.get("content") or message.get("parts"))
    return ""


def _join_text(content: Any) -> str:
    """Images, reasoning and tool results are left out."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(_join_text, content)))
    if isinstance(content, dict):
        is_text = str(content.get("type", "text")).endswith("text")
        return _join_text(content.get("text") or content.get("content")) if is_text else ""
    return cell_text(content)


def find_response(value: Any) -> str:
    if isinstance(value, list):
        return next(filter(None, map(find_response, reversed(value))), "")
    if not isinstance(value, dict):
        return cell_text(value)
    if (value.get("role") or value.get("type")) in (*_ASKERS, *_TOOL_RESULTS, "system"):
        return ""
    named = {plain_name(str(key)): item for key, item in value.items()}
    return next(filter(None, (find_response(named[key]) for key in _ANSWER_KEYS if key in named)), "")


def find_pages(documents: Any) -> Iterator[Page]:
    """Yield a retriever's documents that have a text."""
    documents = cell_data(documents)
    if isinstance(documents, dict):
        documents = documents.get("documents") or documents.get("results")
    for document in documents if isinstance(documents, list) else ():
        if page := _read_page(document if isinstance(document, dict) else {"text": document}):
            yield page


def find_web_pages(result: Any) -> Iterator[Page]:
    """A tool may return anything, so only a text with a URL beside it counts as a page."""
    result = cell_data(result)
    if isinstance(result, dict):
        if (page := _read_page(result)) and page.url.startswith(("http://", "https://")):
            yield page
            return
        result = list(result.values())
    for part in result if isinstance(result, list) else ():
        yield from find_web_pages(part)


def find_tool_pages(request: Any) -> Iterator[Page]:
    """Yield the pages in a model call's tool results. What the model itself wrote is no page."""
    messages = (request.get("messages") or request.get("input")) if isinstance(request, dict) else request
    for message in messages if isinstance(messages, list) else ():
        if isinstance(message, dict) and (message.get("role") or message.get("type")) in _TOOL_RESULTS:
            yield from find_web_pages(message)


def to_url(address: str) -> str:
    """Name a document that has no URL as a file of a corpus is named."""
    return address if "://" in address else f"corpus:///{quote(address.lstrip('/'))}"


def _read_page(document: dict[str, Any]) -> Page | None:
    fields = _name_fields(document)
    text, address = (
        next((fields[key] for key in keys if key in fields), "") for keys in (_TEXT_KEYS, _ADDRESS_KEYS)
    )
    if text.isascii() and " " not in text:  # a single word is an id or a URL
        return None
    return Page(url=to_url(address or digest(text)[:12]), title=fields.get("title", ""), text=text)


def _name_fields(document: dict[str, Any]) -> dict[str, str]:
    metadata = cell_data(document.get("metadata"))
    fields = (metadata if isinstance(metadata, dict) else {}) | document
    return {
        plain_name(str(key)): text
        for key, value in fields.items()
        if isinstance(value, str | int) and (text := cell_text(value))
    }
