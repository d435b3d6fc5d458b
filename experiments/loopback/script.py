"""A scripted model: its reply depends on the request alone, and it answers by copying its evidence."""

import re
import zlib
from dataclasses import dataclass
from typing import Any

import orjson

Json = dict[str, Any]

_EVIDENCE = re.compile(r"^\[(ev_\d+)\] .*? \((?:high|low) trust[^)]*\): (.*)$", re.MULTILINE)
_RESULT = re.compile(r"\[ev_|Result \(|Nothing was found|The tool failed")
_REACT_TASK = "Search for what is missing."
_SENTENCE = re.compile(r"(.{20,}?)(?:[.!?] |[.!?]$|[。！？])")


@dataclass
class Script:
    """`on_NAME` gives the calls of the tool NAME. Of several tools on offer, the first with any is called."""

    queries: int = 2
    sections: int = 2
    terminates: bool = True  # whenever it may
    finished: bool = False  # its outline asks for a title and a conclusion

    def reply(self, request: Json) -> Json:
        text = "\n".join(str(m.get("content") or "") for m in request["messages"] if m["role"] != "system")
        tools = offered(request)
        if not tools:
            shown = (
                r"^.*?\. (.*)$"
                if "Summarize the text" in str(request["messages"][0])
                else r"^Source: .*?\. (.*)$"
            )
            sources = re.findall(shown, request["messages"][-1]["content"], re.MULTILINE)
            return {"content": " ".join(f"{first_sentence(source)}." for source in sources) or "OK."}
        if "terminate" in tools and self.terminates:
            return message(request, [("terminate", {})])
        for name, schema in tools.items():
            if calls := getattr(self, f"on_{name}", self._anything)(text, schema):
                return message(request, [(name, arguments) for arguments in calls])
        return {"content": "I have nothing to call."}

    def on_search(self, text: str, schema: Json) -> list[Json]:
        question = question_in(text)
        done = text.count('"', text.rfind("Searched already")) // 2 if "Searched already" in text else 0
        evidence = " ".join(found[1] for found in _EVIDENCE.findall(text)).split()
        hints = [" ".join((evidence or question.split())[n::7][:3]) for n in range(7)]
        queries = [
            f"{question} {hints[n % 7]} {n}" if n else question for n in range(done, done + self.queries)
        ]
        return [{"gap": "the answer", "query": query[-900:]} for query in queries]

    def on_choose_pages(self, text: str, schema: Json) -> list[Json]:
        return [{"results": list(range(1, schema["properties"]["results"]["items"]["maximum"] + 1))}]

    def on_record_evidence(self, text: str, schema: Json) -> list[Json]:
        passages = re.findall(r"^\d+\. (.*)$", text, re.MULTILINE)
        count = schema["properties"]["passages"]["items"]["maximum"]
        return [{"passages": list(range(1, min(count, 3) + 1)), "summary": passages[0][:200]}]

    def on_write_outline(self, text: str, schema: Json) -> list[Json]:
        ids = ids_in(text)
        sections = [
            {
                "section_id": f"s{n + 1}",
                "title": f"Part {n + 1}",
                "citations": [ids[n % len(ids)], ids[(n + 1) % len(ids)]],
            }
            for n in range(self.sections)
        ]
        return [
            {"outline": sections} | ({"title": "Report", "conclusion": "In sum"} if self.finished else {})
        ]

    def on_retrieve(self, text: str, schema: Json) -> list[Json]:
        return [{"citation_ids": ids_in(text)}]

    def on_write(self, text: str, schema: Json) -> list[Json]:
        section = section_in(text)
        skip = 0 if section == "answer" else zlib.crc32(section.encode()) % 3 + 1
        evidence = dict(_EVIDENCE.findall(text))
        content = " ".join(f"{first_sentence(body, skip)} [{key}]." for key, body in evidence.items())
        return [{"section_id": section, "content": content or "The sources do not answer this question."}]

    def on_edit_report(self, text: str, schema: Json) -> list[Json]:
        first = re.findall(r"\{1\} (.*?)(?: \{2\}|$)", text, re.MULTILINE)
        return [{"edits": [], "conclusion": first[0] if "write the last section" in text else ""}]

    def _anything(self, text: str, schema: Json) -> list[Json]:
        return [example_of(schema, question_in(text))]


def offered(request: Json) -> dict[str, Json]:
    """Return the schema of each tool that this turn allows, whether native or in a response format."""
    if "tools" in request:
        tools = {tool["function"]["name"]: tool["function"]["parameters"] for tool in request["tools"]}
        # A conversation lists the same tools throughout, and its history says which of them are due.
        has_result = any(
            _RESULT.match(m["content"]) for m in request["messages"][2:] if m["role"] != "assistant"
        )
        if "retrieve" in tools and "write" in tools:
            del tools["retrieve" if has_result else "write"]
        if not has_result and _REACT_TASK in str(request["messages"][1:2]):
            tools.pop("terminate", None)
        return tools
    if not (shape := request.get("response_format", {}).get("json_schema")):
        return {}
    if shape["name"] != "calls":
        return {shape["name"]: shape["schema"]}
    item = shape["schema"]["properties"]["calls"]["items"]
    calls = [call["properties"] for call in item.get("anyOf", [item])]
    return {call["name"]["enum"][0]: call["arguments"] for call in calls}


def message(request: Json, calls: list[tuple[str, Json]]) -> Json:
    """Return an assistant message that makes `calls` in the way that `request` asks for."""
    if "tools" in request:
        functions = [
            {"name": name, "arguments": orjson.dumps(arguments).decode()} for name, arguments in calls
        ]
        made = [{"id": f"call_{n}", "type": "function", "function": f} for n, f in enumerate(functions)]
        return {"content": None, "tool_calls": made}
    is_bare = request["response_format"]["json_schema"]["name"] != "calls"
    value = (
        calls[0][1] if is_bare else {"calls": [{"name": name, "arguments": given} for name, given in calls]}
    )
    return {"content": orjson.dumps(value).decode()}


def ids_in(text: str) -> list[str]:
    """Return the ids of the evidence that the prompt lists, after any worked example."""
    listed = text.rpartition("Evidence:\n")[2]
    return list(dict.fromkeys(re.findall(r"^\[(ev_\d+)\]", listed, re.MULTILINE)))


def section_in(text: str) -> str:
    return str(re.findall(r'Write the section "([^"]*)"', text)[-1])


def question_in(text: str) -> str:
    found = re.findall(r"^(?:Research q|Q)uestion: (.*)$", text, re.MULTILINE)
    return found[-1] if found else text[-200:]


def first_sentence(text: str, skip: int = 0) -> str:
    sentences = _SENTENCE.findall(text) or [text[:150]]
    return str(sentences[skip % len(sentences)]).strip()


def example_of(schema: Json, text: str) -> Any:
    """Return some value that fits a schema."""
    schema = schema.get("anyOf", [schema])[0]
    match schema.get("type"):
        case _ if "enum" in schema:
            return schema["enum"][0]
        case "object":
            return {name: example_of(schema["properties"][name], text) for name in schema.get("required", ())}
        case "array":
            return [example_of(schema["items"], f"{text} {n}") for n in range(schema.get("minItems", 1))]
        case "string":
            return text[: schema.get("maxLength")]
        case "boolean":
            return True
    return schema.get("minimum", 1)
