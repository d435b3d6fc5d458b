"""Loopback stand-ins for hosted providers. Each refuses what its provider is known to refuse.

The rules and error bodies come from the providers' documentation and from public bug reports.
"""

import json
import threading
from contextlib import contextmanager
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from leadline.experiments.loopback import formats

KEY = "key-of-the-loopback-provider"
SIGNED = {"extra_content": {"google": {"thought_signature": "c2lnbmVk"}}}


def openai_refusal(body):
    if "max_tokens" in body:
        return "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens' instead."
    reasons = body.get("reasoning", {}).get("effort", body.get("reasoning_effort")) != "none"
    if not reasons and body["model"].startswith(("gpt-6.2", "gpt-6.3")):
        return "Unsupported value: 'reasoning_effort' does not support 'none' with this model."
    if reasons and "tools" in body and "messages" in body and body["model"] == "gpt-6-luna":
        return "Function tools with reasoning_effort are not supported in /v1/chat/completions."
    if reasons and body.keys() & {"temperature", "top_p", "stop"}:
        return "Unsupported parameter for a reasoning model."
    return None


def anthropic_refusal(body):
    if body.keys() & {"temperature", "top_p"}:
        return "`temperature` is deprecated for this model."
    if body.get("tool_choice") == "required":
        return 'tool_choice: type "tool" and "any" are not supported for this model.'
    if "response_format" in body and not body["response_format"]["json_schema"].get("strict"):
        return "response_format.json_schema.strict: Field required"
    return None


def gemini_refusal(body):
    unknown = [name for name in ("seed", "frequency_penalty") if name in body]
    unknown += [word for word in ("$ref", "$defs", "$schema") if word in json.dumps(body.get("tools"))]
    return unknown and f'Invalid JSON payload received. Unknown name "{unknown[0]}": Cannot find field.'


def qwen_or_deepseek_refusal(body):
    if body.get("tool_choice") == "required":
        return "Thinking mode does not support this tool_choice"
    if body.get("enable_thinking") and not body.get("stream"):
        return "parameter.enable_thinking must be set to false for non-streaming calls"
    return "response_format" in body and "This response_format type is unavailable now"


def vllm_refusal(body):
    return "tools" in body and '"auto" tool choice requires --enable-auto-tool-choice to be set'


@dataclass(frozen=True)
class Provider:
    path: str
    refusal: object = lambda body: None
    key_header: tuple | None = ("Authorization", f"Bearer {KEY}")
    on_message: dict = field(default_factory=dict)  # reasoning that must come back unchanged
    on_call: dict = field(default_factory=dict)
    # Each reply uses 1,000 prompt and 100 completion tokens, in the provider's own words.
    usage: dict = field(default_factory=dict)
    cached: int = 0
    reasoning: int = 0
    has_responses: bool = False
    thinks_to_the_cap: bool = False  # unless told not to


DETAILS = {
    "prompt_tokens_details": {"cached_tokens": 600},
    "completion_tokens_details": {"reasoning_tokens": 70},
}
DETAILED = {"usage": DETAILS, "cached": 600, "reasoning": 70}
PROVIDERS = {
    "openai": Provider("/v1", openai_refusal, has_responses=True, **DETAILED),
    "azure": Provider("/openai/v1", openai_refusal, ("api-key", KEY), has_responses=True, **DETAILED),
    "anthropic": Provider("/v1", anthropic_refusal),
    "gemini": Provider(
        "/v1beta/openai", gemini_refusal, on_call=SIGNED, usage={"completion_tokens": 30}, reasoning=70
    ),
    "openrouter": Provider(
        "/api/v1",
        anthropic_refusal,
        on_message={"reasoning_details": [{"type": "reasoning.text", "text": "Hm.", "signature": "c2ln"}]},
        **DETAILED,
    ),
    "deepseek": Provider(
        "/v1",
        qwen_or_deepseek_refusal,
        on_message={"reasoning_content": "Search first."},
        usage={"prompt_cache_hit_tokens": 600, "prompt_cache_miss_tokens": 400},
        cached=600,
    ),
    "dashscope": Provider("/compatible-mode/v1", qwen_or_deepseek_refusal, **DETAILED),
    "ollama": Provider("/v1", key_header=None, thinks_to_the_cap=True),
    "vllm": Provider("/v1", vllm_refusal, key_header=None),
}


def error(message, code=None, **more):
    return {"error": {"message": message, "code": code, **more}}


def _answer(provider, path, headers, body):
    is_responses = provider.has_responses and path == f"{provider.path}/responses"
    if path != f"{provider.path}/chat/completions" and not is_responses:
        return 404, error("No such path.")
    if provider.key_header and headers[provider.key_header[0]] != provider.key_header[1]:
        return 401, error("Incorrect API key provided.")
    if refusal := provider.refusal(body) or (is_responses and formats.find_refusal(body)):
        return 400, error(refusal)
    if is_responses:
        kinds = [item.get("type") for item in body["input"]]
        if kinds.count("reasoning") < kinds.count("function_call"):
            return 400, error("The reasoning of a tool call was not passed back.")
        response = formats.as_response(_complete(provider, formats.as_chat_request(body)), body)
        return 200, formats.stream_response(response)
    for earlier in body["messages"]:
        for call in earlier.get("tool_calls", []):
            if earlier | provider.on_message != earlier or call | provider.on_call != call:
                return 400, error("The reasoning of a tool call must be passed back to the API.")
    return 200, formats.stream_completion(_complete(provider, body), "stream_options" in body)


def _complete(provider, body):
    arguments = json.dumps({"queries": [{"text": "lighthouse height"}]})
    message = {"role": "assistant", "content": arguments} | provider.on_message
    if "tools" in body:
        function = {"name": body["tools"][0]["function"]["name"], "arguments": arguments}
        call = {"id": "call_1", "type": "function", "function": function} | provider.on_call
        message |= {"content": None, "tool_calls": [call]}
    usage = {"prompt_tokens": 1000, "completion_tokens": 100, "total_tokens": 1100} | provider.usage
    choice = {"message": message}
    if provider.thinks_to_the_cap and body.get("reasoning_effort") != "none":
        choice = {"message": {"content": "", "reasoning": "Let me see."}, "finish_reason": "length"}
    return {"model": body["model"], "choices": [choice], "usage": usage}


@contextmanager
def serve(provider):
    """Yield the server's origin."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            status, reply = _answer(provider, self.path, self.headers, body)
            self.send_response(status)
            self.end_headers()
            self.wfile.write(b"".join(reply) if status == 200 else json.dumps(reply).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.005,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
