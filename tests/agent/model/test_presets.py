import asyncio
import json
from dataclasses import replace
from datetime import date
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from hydra import compose, initialize_config_dir
from omegaconf import OmegaConf

from leadline.agent.dialogue.actions import Action, Arguments, Tool
from leadline.agent.dialogue.formats import user
from leadline.agent.dialogue.turns import UnusableReply, act
from leadline.agent.errors import RateLimited, RunStopped, TransientError
from leadline.agent.model.hosts import ModelPool
from leadline.agent.model.settings import ModelSettings
from leadline.agent.model.usage import Pricing, Usage
from leadline.agent.model.wire import (
    OVERFLOW,
    RejectedRequest,
    parse_body,
    read_reply,
    request_body,
)
from leadline.agent.runtime.services import Services
from leadline.agent.runtime.session import Session
from support.providers import KEY, PROVIDERS, error, serve

CONFIGS = Path(__file__).parents[3] / "configs"
AS_OF = date(2027, 1, 1)
TIERS = [f"{name}{tier}" for name in ("openai", "anthropic", "gemini") for tier in ("_small", "", "_large")]
PRESETS = sorted({*PROVIDERS, *TIERS})
LEFT_TO_THE_USER = {
    "azure": {"name": "gpt-5.4", "base_url": "https://acme.openai.azure.com/openai/v1"},
    "ollama": {"name": "llama3.2"},
    "vllm": {"name": "acme/model"},
}


class Query(Arguments):
    text: str


class Search(Action):
    """Search for pages."""

    name = "search"
    queries: list[Query]


@cache
def composed(preset):
    with initialize_config_dir(str(CONFIGS), version_base=None):
        return OmegaConf.to_container(compose(f"model/{preset}").model)


def settings_of(preset, **changes):
    return ModelSettings(**composed(preset) | LEFT_TO_THE_USER.get(preset, {}) | changes)


@pytest.fixture
def two_turns(monkeypatch):
    """Run a tool loop on a preset, with only its host changed, and return the spans of its model calls."""

    async def loop(model):
        pool, events = ModelPool(), []
        services = Services({"planner": pool.client(model, "model", AS_OF)}, listeners=[events.append])
        session, messages = Session(services, "task"), [user("How tall is the lighthouse?")]
        try:
            for _ in range(2):
                turn = await act(session, "planner", messages, [Tool(Search)])
                assert turn.actions == [Search(queries=[Query(text="lighthouse height")])]
                messages += turn.to_messages(["No pages."])
        finally:
            await pool.aclose()
        return [event.span for event in events]

    def run(preset, provider=None, **changes):
        shipped = settings_of(preset)
        if shipped.api_key_env:
            monkeypatch.setenv(shipped.api_key_env, KEY)
        with serve(provider or PROVIDERS[preset.partition("_")[0]]) as origin:
            base_url = origin + urlsplit(shipped.base_url).path
            return asyncio.run(loop(settings_of(preset, base_url=base_url, **changes)))

    return run


@pytest.mark.parametrize("preset", PRESETS)
def test_a_tool_loop_is_accepted_and_its_tokens_are_counted(two_turns, preset):
    provider = PROVIDERS[preset.partition("_")[0]]
    counted = [(span.tokens, span.cached_tokens, span.reasoning_tokens) for span in two_turns(preset)]
    assert counted == [(1100, provider.cached, provider.reasoning)] * 2


@pytest.mark.parametrize(
    ("preset", "change", "said"),
    [
        ("openai_small", {"api": "chat"}, "Function tools"),
        ("openai", {"temperature": 0}, "reasoning model"),
        ("azure", {"api": "chat", "max_tokens_field": "max_tokens"}, "max_completion_tokens"),
        ("anthropic", {"temperature": 0}, "deprecated"),
        ("gemini", {"send_seed": True}, "seed"),
        ("deepseek", {"tool_choice": "required"}, "tool_choice"),
        ("vllm", {"tool_calls": "native"}, "enable-auto-tool-choice"),
    ],
)
def test_a_refused_parameter_stops_the_run_in_the_providers_words(two_turns, preset, change, said):
    with pytest.raises(RunStopped, match=said):
        two_turns(preset, **change)


@pytest.mark.parametrize("preset", [*TIERS, "azure", "openrouter", "deepseek"])
def test_a_paid_preset_has_a_price(preset):
    assert Pricing(settings_of(preset), AS_OF).cost(Usage(1000, 100)) > 0


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
def test_tiers_rise_in_price(provider):
    tiers = [settings_of(preset) for preset in TIERS if preset.startswith(provider)]
    small, medium, large = (Pricing(tier, AS_OF).cost(Usage(1000, 100)) for tier in tiers)
    assert small < medium < large


@pytest.mark.parametrize("provider", ["openai", "anthropic", "gemini"])
def test_tiers_differ_only_in_their_model(provider):
    tiers = [settings_of(preset, name="x") for preset in TIERS if preset.startswith(provider)]
    assert tiers[0] == tiers[1] == tiers[2] and tiers[0].reasoning_effort != "none"


def test_ollama_is_told_not_to_spend_its_reply_on_thinking(two_turns):
    with pytest.raises(UnusableReply, match="cut off"):
        two_turns("ollama", reasoning_effort=None)


def test_tokens_written_to_openais_cache_cost_a_quarter_more(two_turns):
    provider = replace(PROVIDERS["openai"], usage={"prompt_tokens_details": {"cache_write_tokens": 1000}})
    span, _ = two_turns("openai", provider, price_provider="openai")
    assert span.cost_usd == pytest.approx((1000 * 2 * 1.25 + 100 * 10) / 1e6)


def test_the_python_api_reads_each_preset_as_hydra_does():
    for preset in PRESETS:
        assert ModelSettings.preset(preset, **LEFT_TO_THE_USER.get(preset, {})) == settings_of(preset)


def fault(status, body):
    text = json.dumps(body)
    return read_reply(status, text, parse_body(text), None, "model")


def google(status, message, *details):
    return status, [error(message, status, details=details)]


def google_quota(period):
    violation = {"quotaId": f"GenerateRequestsPer{period}PerProjectPerModel-FreeTier"}
    return google(429, OVER_QUOTA, {"violations": [violation]}, {"retryDelay": "37s"})


OVER_QUOTA = "You exceeded your current quota, please check your plan and billing details."
TOKEN_LIMIT = "For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit"


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (401, error("Incorrect API key provided: sk-ab***cd.", "invalid_api_key")),
        (401, error("Access denied due to invalid subscription key or wrong API endpoint.", "401")),
        (401, error("Invalid Anthropic API Key", "authentication_error")),
        google(400, "API key not valid. Please pass a valid API key."),
        (401, error("User not found.", 401)),
        (401, error("Authentication Fails, Your api key: ****abcd is invalid", "invalid_request_error")),
        (401, {"error": "Unauthorized"}),
    ],
)
def test_a_wrong_key_is_named(status, body):
    with pytest.raises(RunStopped, match="Check the key"):
        fault(status, body)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (404, error("The model `x` does not exist or you do not have access to it.", "model_not_found")),
        (404, error("The API deployment for this resource does not exist.", "DeploymentNotFound")),
        (404, error("model: x", "not_found_error")),
        google(404, "models/x is not found for API version v1main, or is not supported for generateContent."),
        (400, error("x is not a valid model ID", 400)),
        (400, error("Model Not Exist", "invalid_request_error")),
        (404, error("model 'x' not found")),
    ],
)
def test_an_unknown_model_is_named(status, body):
    with pytest.raises(RunStopped, match=r"model\.name"):
        fault(status, body)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, error(OVER_QUOTA, "insufficient_quota")),
        (400, error("Your credit balance is too low to access the Anthropic API.", "invalid_request_error")),
        google_quota("Day"),
        (402, error("This request requires more credits, or fewer max_tokens.", 402)),
        (402, error("Insufficient Balance")),
        (429, error("Rate limit exceeded: free-models-per-day.", 429)),
        (400, error("Access denied, please make sure your account is in good standing.", "Arrearage")),
        (429, error("Free allocated quota exceeded.", "insufficient_quota")),
    ],
)
def test_an_empty_quota_stops_the_run(status, body):
    with pytest.raises(RunStopped, match="credit to the account"):
        fault(status, body)


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (429, error("Rate limit reached for x on tokens per min (TPM).", "rate_limit_exceeded")),
        (429, error("Requests have exceeded token rate limit of your current pricing tier.", "429")),
        (
            429,
            error("This request would exceed the rate limit. Reduce the prompt length.", "rate_limit_error"),
        ),
        google_quota("Minute"),
        (402, error("This request would exceed your credits given your current in-flight requests.", 402)),
        (200, error("x is temporarily rate-limited upstream.", 429)),
        (429, error(f"Allocated quota exceeded. {TOKEN_LIMIT}", "insufficient_quota")),
        (429, error(f"{OVER_QUOTA} {TOKEN_LIMIT}", "insufficient_quota")),
    ],
)
def test_a_rate_limit_is_waited_out(status, body):
    with pytest.raises(RateLimited):
        fault(status, body)


def test_gemini_gives_its_wait_in_the_body():
    with pytest.raises(RateLimited) as caught:
        fault(*google_quota("Minute"))
    assert caught.value.retry_after_s == 37


@pytest.mark.parametrize(
    ("status", "body"),
    [
        (400, error("Input tokens exceed the configured limit of 922000 tokens.", "context_length_exceeded")),
        (429, error("Request too large for x on tokens per min (TPM).", "rate_limit_exceeded")),
        (400, error("prompt is too long: 1000251 tokens > 1000000 maximum", "invalid_request_error")),
        google(400, "The input token count exceeds the maximum number of tokens allowed 1048576."),
        (400, error("This endpoint's maximum context length is 200000 tokens.", 400)),
        (400, error("Range of input length should be [1, 997952]", "invalid_parameter_error")),
        (400, {"object": "error", "message": "This model's maximum context length is 32768 tokens."}),
    ],
)
def test_an_overflow_is_told_from_other_faults(status, body):
    assert fault(status, body).finish_reason == OVERFLOW


def test_geminis_filter_is_a_refusal():
    choice = {"finish_reason": "content_filter: PROHIBITED_CONTENT", "index": 0}
    assert fault(200, {"choices": [choice]}).finish_reason == "content_filter"


@pytest.mark.parametrize(
    "said",
    [
        "max_tokens=4096 cannot be greater than max_model_len=max_total_tokens=2048.",
        "max_tokens is too large: 20000. This model supports at most 16384 completion tokens.",
    ],
)
def test_too_high_a_cap_is_no_overflow(said):
    with pytest.raises(RunStopped, match=r"Lower model\.max_tokens"):
        fault(400, error(said))


@pytest.mark.parametrize("words", ["the context window", "insufficient funds", "flagged", "invalid API key"])
def test_quoted_text_decides_nothing(words):
    with pytest.raises(RejectedRequest):
        fault(400, error(str([{"type": "missing", "msg": "Field required", "input": {"content": words}}])))
    with pytest.raises(RejectedRequest):
        fault(422, {"detail": [{"msg": "Field required", "input": words}]})
    with pytest.raises(TransientError):
        fault(500, error(f"error parsing tool call: raw='{words}'"))
    with pytest.raises(TransientError):
        fault(400, {"error": {"failed_generation": words, "code": "tool_use_failed"}})
    moderated = error("Your input was flagged.", 403, metadata={"flagged_input": words})
    assert fault(403, moderated).finish_reason == "content_filter"


def test_openrouter_passes_on_its_providers_words():
    with pytest.raises(RejectedRequest, match="roles must alternate"):
        fault(400, error("Provider returned error", 400, metadata={"raw": "roles must alternate"}))


def test_a_reply_that_was_cut_off_is_never_whole():
    said = "Could not finish the message because max_tokens or model output limit was reached."
    assert fault(400, error(said)).finish_reason == "length"
    assert fault(200, {"choices": [{"finish_reason": "length"}]}).finish_reason == "length"

    def ended(reason):
        return fault(
            200, {"choices": [{"message": {"content": "Half"}, "finish_reason": reason}]}
        ).finish_reason

    assert ended("model_context_window_exceeded") == ended("repetition") == "length"
    assert ended("RECITATION") == "content_filter"
    with pytest.raises(TransientError):
        ended("abort")


def test_a_null_body_field_is_left_out():
    model = settings_of("dashscope", extra_body={"enable_thinking": None, "seed": None})
    assert not request_body(model, {"messages": []}, 0).keys() & {"enable_thinking", "seed"}
