"""Each engine against a loopback server that answers as its documentation says."""

import asyncio
import json
from contextlib import aclosing
from pathlib import Path

import pytest
import yaml
from hydra.utils import instantiate

from leadline.agent.errors import InputError, RunStopped, ToolError, TransientError
from leadline.agent.search.base import Hit
from leadline.agent.search.engines import Brave, Ddgs, Merged, SearXNG, Tavily
from support.web import Reply, WebServer

KEYS = {"TAVILY_API_KEY": "tvly-made-up-one", "BRAVE_API_KEY": "brave-made-up-two"}
CONFIGS = sorted((Path(__file__).parents[3] / "configs" / "search").glob("*.yaml"))
FERRY = Hit(url="https://a.test/ferry", title="Ferry & port", snippet="It sails.", published="2024-03-05")


@pytest.fixture(autouse=True)
def keys(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    for name, key in KEYS.items():
        monkeypatch.setenv(name, key)


def use(options, action):
    async def go():
        async with aclosing(options.open(None)) as opened:
            return await action(opened)

    return asyncio.run(go())


def search(options, query="ferry", top_k=5):
    return use(options, lambda opened: opened.search(query, top_k))


def answer(server, reply):
    server.routes = {"/search": reply, "/web/search": reply}


def rows(*names):
    return {"results": [{"url": f"https://{name}", "title": name} for name in names]}


@pytest.mark.parametrize("config", CONFIGS, ids=lambda path: path.stem)
def test_every_config_builds_and_a_replay_needs_no_key(config, monkeypatch):
    for name in KEYS:
        monkeypatch.delenv(name)
    options = instantiate(yaml.safe_load(config.read_text()))
    if config.stem == "corpus":
        assert options.path is None
    else:
        opened = options.open(None, offline=True)
        assert (opened.remote, opened.trust) == (True, "low")


def test_tavily(server):
    row = {"url": FERRY.url, "title": FERRY.title, "content": FERRY.snippet, "score": 0.8}
    answer(server, Reply({"results": [row | {"published_date": "Tue, 05 Mar 2024 10:00:00 GMT"}]}))
    assert search(Tavily(base_url=server.url), "x" * 500, top_k=50) == [FERRY]
    [request] = server.requests
    assert (request.method, request.headers["Authorization"]) == ("POST", "Bearer tvly-made-up-one")
    assert json.loads(request.body) == {"query": "x" * 400, "max_results": 20, "search_depth": "basic"}


def test_brave(server):
    row = {"url": FERRY.url, "title": "Ferry &amp; port", "description": "It <strong>sails</strong>."}
    answer(server, Reply({"type": "search", "web": {"results": [row | {"page_age": "2024-03-05T10:00:00"}]}}))
    assert search(Brave(base_url=server.url), "a&b " * 60, top_k=50) == [FERRY]
    [request] = server.requests
    assert request.headers["X-Subscription-Token"] == "brave-made-up-two"
    assert (request.query["q"].split(), request.query["count"]) == (["a&b"] * 50, "20")


def test_searxng(server):
    row = {
        "url": FERRY.url,
        "title": FERRY.title,
        "content": FERRY.snippet,
        "publishedDate": "2024-03-05T10:00:00",
    }
    odd = [{"url": "magnet:?xt=1", "title": None}, {"title": "no url"}, row, row, {"url": "https://b.test/"}]
    answer(server, Reply({"results": odd, "unresponsive_engines": [["bing", "timeout"]]}))
    assert search(SearXNG(base_url=server.url + "/"), "!!g :fr 渡轮 now!", top_k=1) == [FERRY]
    [request] = server.requests
    assert request.query == {"q": "g fr 渡轮 now!", "format": "json"}
    assert "Authorization" not in request.headers


@pytest.mark.parametrize(
    ("engine", "body"),
    [
        (Tavily, {"results": []}),
        (Brave, {"type": "search"}),
        (SearXNG, {"results": [], "unresponsive_engines": []}),
    ],
)
def test_finding_nothing_is_not_an_error(server, engine, body):
    answer(server, Reply(body))
    assert search(engine(base_url=server.url)) == []


def brave_limit(limit, remaining):
    headers = {
        "X-RateLimit-Limit": limit,
        "X-RateLimit-Remaining": remaining,
        "X-RateLimit-Reset": "1, 99999",
    }
    return Reply({"error": {"code": "RATE_LIMITED", "meta": {"quota_limit": 2000}}}, 429, headers)


@pytest.mark.parametrize(
    ("engine", "reply", "kind", "words"),
    [
        (
            Tavily,
            Reply({"detail": {"error": "Bad key tvly-made-up-one"}}, 401),
            RunStopped,
            "search.api_key_env",
        ),
        (Tavily, Reply({"detail": {"error": "Over the limit"}}, 432), RunStopped, "quota"),
        (Tavily, Reply({"detail": {"error": "Over the limit"}}, 433), RunStopped, "quota"),
        (Tavily, Reply({"detail": {"error": "Query too short"}}, 400), ToolError, "too short"),
        (Tavily, Reply("Bad gateway", 502), TransientError, "502"),
        (Tavily, Reply("<html>Welcome</html>"), RunStopped, "search.base_url"),
        (Tavily, Reply("", 307, {"Location": "/elsewhere"}), RunStopped, "search.base_url"),
        (Tavily, Reply("{", headers={"Content-Length": 99}), TransientError, "no answer"),
        (Brave, Reply({"error": {"code": "SUBSCRIPTION_TOKEN_INVALID"}}, 422), RunStopped, "api_key_env"),
        (Brave, Reply({"error": {"code": "VALIDATION"}}, 422), ToolError, "VALIDATION"),
        (Brave, Reply({"message": "another service"}), RunStopped, "search.base_url"),
        (Brave, brave_limit("1, 2000", "0, 0"), RunStopped, "quota"),
        (Brave, brave_limit("50, 0", "0, 0"), TransientError, "429"),
        (SearXNG, Reply("Forbidden", 403), RunStopped, "search.formats"),
        (SearXNG, Reply("Too Many Requests", 429), RunStopped, "server.limiter"),
        (SearXNG, Reply("", 302, {"Location": "/"}), RunStopped, "server.limiter"),
        (SearXNG, Reply("", 429, {"Retry-After": "2"}), TransientError, "429"),
        (
            SearXNG,
            Reply({"results": [], "unresponsive_engines": [["bing", "CAPTCHA"]]}),
            TransientError,
            "bing",
        ),
    ],
)
def test_each_failure_is_one_request_and_has_its_kind(server, engine, reply, kind, words):
    answer(server, reply)
    with pytest.raises(kind, match=words) as raised:
        search(engine(base_url=server.url))
    assert len(server.requests) == 1
    assert "made-up" not in str(raised.value)


@pytest.mark.parametrize(
    ("engine", "reply", "wait_s"),
    [(Tavily, Reply("", 429, {"Retry-After": "7"}), 7), (Brave, brave_limit("1, 2000", "0, 15"), 1)],
)
def test_a_rate_limit_says_how_long_to_wait(server, engine, reply, wait_s):
    answer(server, reply)
    with pytest.raises(TransientError) as raised:
        search(engine(base_url=server.url))
    assert raised.value.retry_after_s == wait_s


def test_a_missing_key_or_an_empty_query_costs_nothing(server, monkeypatch):
    with pytest.raises(ToolError, match="empty"):
        search(Tavily(base_url=server.url), " ")
    monkeypatch.delenv("TAVILY_API_KEY")
    with pytest.raises(InputError, match=r"search\.tavily\.api_key_env"):
        Merged(tavily={"base_url": server.url}).open(None)
    assert not server.requests


def test_identity_follows_the_server_and_not_the_key_or_fee():
    def identity(**settings):
        return Tavily(**settings).open(None, offline=True).identity

    assert identity() == identity(api_key_env="OTHER", fee_usd=1) != identity(base_url="http://127.0.0.1:1")


def test_merged_engines_fuse_results_and_keep_their_keys_apart(server, caplog):
    with WebServer() as second:
        merged = Merged(tavily={"base_url": server.url}, brave={"base_url": second.url})
        answer(server, Reply(rows("a.test", "both.test/x", "c.test")))
        answer(second, Reply({"web": rows("b.test", "www.both.test/x/")}))
        assert [hit.title for hit in search(merged, top_k=3)] == ["both.test/x", "a.test", "b.test"]
        assert merged.open(None).fee_usd == pytest.approx(0.013)
        assert "brave-" not in str(server.requests[0].headers)
        assert "tvly-" not in str(second.requests[0].headers)

        answer(second, Reply("", 503))
        assert len(search(merged)) == 3
        assert "Brave" in caplog.text
        answer(second, Reply("", 401))
        with pytest.raises(RunStopped, match=r"search\.brave\.api_key_env"):
            search(merged)
        answer(second, Reply("", 503))
        answer(server, Reply(rows()))
        with pytest.raises(TransientError):
            search(merged)


def test_pages_are_read_through_the_guard_and_without_the_key(server):
    server.routes = {"/page": Reply("It sails."), "/busy": Reply("", 503)}
    with pytest.raises(ToolError, match="private"):
        use(Tavily(base_url=server.url), lambda opened: opened.read(f"{server.url}/page"))
    allowed = Tavily(base_url=server.url, reader={"allow_private": True})
    assert use(allowed, lambda opened: opened.read(f"{server.url}/page")).text == "It sails."
    assert "tvly-" not in str(server.requests[0].headers)
    with pytest.raises(TransientError):
        use(allowed, lambda opened: opened.read(f"{server.url}/busy"))


def test_ddgs_tells_no_results_from_a_failure(monkeypatch):
    ddgs = pytest.importorskip("ddgs")
    from ddgs.exceptions import DDGSException, TimeoutException

    class Client:
        def __init__(self, timeout):
            pass

        def text(self, query, region, max_results):
            if query == "slow":
                raise TimeoutException("timed out")
            if query == "nothing" or not found:
                raise DDGSException("No results found.")
            return found

    found = [{"href": FERRY.url, "title": FERRY.title, "body": FERRY.snippet}]
    monkeypatch.setattr(ddgs, "DDGS", Client)
    assert search(Ddgs()) == [FERRY.model_copy(update={"published": None})]
    assert search(Ddgs(), "nothing") == []
    with pytest.raises(TransientError):
        search(Ddgs(), "slow")
    for found in ([], [{"href": "https://en.wikipedia.org/wiki/Weather"}]):  # noqa: B007
        with pytest.raises(TransientError, match="blocked"):
            search(Ddgs(), "nothing")
