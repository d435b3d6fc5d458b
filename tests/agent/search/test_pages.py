import asyncio
import gzip
import itertools
import socket
from contextlib import aclosing

import httpx2
import pytest

from leadline.agent.search.addresses import is_public
from leadline.agent.search.pages import (
    CONTROL_HOST,
    NoNetwork,
    PageBlocked,
    PageGone,
    PageReader,
    PageRefused,
    PageUnavailable,
    ReaderOptions,
)
from support.documents import docx_of
from support.web import Reply, html_page, pdf_of, resolver_of

FACT = "The Varn ferry carried 4,210 passengers in May."
CHINESE = "瓦恩渡轮五月共运送乘客四千二百一十人，比去年同期增加了一成，港口方面表示明年还会增加班次。"
HTML = {"Content-Type": "text/html"}
LOOPBACK = ["127.0.0.1"]
ONLINE = {CONTROL_HOST: LOOPBACK, "site.test": LOOPBACK, "inner.test": LOOPBACK}


def labelled(charset):
    return {"Content-Type": f"text/html; charset={charset}"}


def read(url, resolver=None, robots=False, **options):
    settings = ReaderOptions(robots=robots, **options)

    async def go():
        async with aclosing(PageReader(settings, resolver or resolver_of(ONLINE))) as reader:
            return await reader.read(url)

    return asyncio.run(go())


def served(server, reply, **options):
    server.routes["/"] = reply
    return read(server.url, allow_private=True, **options)


def test_html_gives_its_title_and_prose_without_menus(server):
    page = served(server, Reply(html_page("Ferry news", FACT * 8), headers=HTML))
    assert (page.url, page.title, page.text, page.published) == (server.url, "Ferry news", FACT * 8, None)


@pytest.mark.parametrize(
    ("reply", "text"),
    [
        (Reply(pdf_of(FACT, "Page two."), headers=HTML), f"{FACT}\nPage two."),
        (Reply(FACT, headers={"Content-Type": "text/plain"}), FACT),
        (Reply(f"<p>{FACT}</p>", headers=HTML), FACT),
        (Reply(html_page("Ferry", FACT)), FACT),
        (Reply(gzip.compress(FACT.encode()), headers={"Content-Encoding": "gzip"}), FACT),
        (Reply(html_page("渡轮", CHINESE).encode("gbk"), headers=labelled("gb2312")), CHINESE),
        (Reply(f"<meta charset=gbk><p>{CHINESE}".encode("gbk"), headers=HTML), CHINESE),
        (Reply("<p>A ticket is £5.".encode("cp1252"), headers=labelled("ISO-8859-1")), "A ticket is £5."),
        (Reply("<meta charset=utf-8><p>It’s €5.".encode("cp1252"), headers=labelled('"latin1"')), "It’s €5."),
        (Reply("Цена 5".encode("koi8-r"), headers={"Content-Type": "text/plain; charset=KOI8-R"}), "Цена 5"),
        (Reply("<p>A ticket is £5.", headers=labelled("ISO-8859-1")), "A ticket is £5."),
        (Reply(f"<!-- \xe4 --><p>{FACT}".encode("cp1252"), headers=labelled("utf-8")), FACT),
        (Reply(docx_of(FACT)), FACT),
    ],
)
def test_each_format_is_read_whatever_it_is_labelled(server, reply, text):
    assert served(server, reply).text == text


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (Reply(FACT, 404), PageGone),
        (Reply(FACT, 410), PageGone),
        (Reply(FACT, 403), PageBlocked),
        (Reply("Checking your browser", 202), PageBlocked),
        (Reply("", 302, {"Location": "/"}), PageBlocked),
        (Reply(FACT, 429), PageUnavailable),
        (Reply(FACT, 503), PageUnavailable),
        (Reply(FACT, headers={"Content-Length": 9999}), PageUnavailable),
        (Reply(FACT, headers={"Content-Encoding": "gzip"}), PageUnavailable),
        (Reply(FACT, headers={"Content-Type": "image/png"}), PageRefused),
        (Reply(b"PK\x03\x04\0\0\0\0"), PageRefused),
        (Reply(b"%PDF-1.4 cut short"), PageRefused),
        (Reply(pdf_of("")), PageRefused),
        (Reply("<p>près de la forêt".encode("cp1252"), headers=HTML), PageRefused),
        (Reply("<p>près de la forêt".encode("cp1252"), headers=labelled("utf-8")), PageRefused),
        (Reply('<meta http-equiv="refresh" content="0; url=file:///notes.txt">', headers=HTML), PageRefused),
        (Reply("<html><script>render()</script></html>", headers=HTML), PageRefused),
        (Reply("", 302, {"Location": "file:///notes.txt"}), PageRefused),
    ],
)
def test_each_failure_has_its_own_kind(server, reply, kind):
    with pytest.raises(kind, match=server.url) as raised:
        served(server, reply)
    assert type(raised.value) is kind


@pytest.mark.parametrize(
    "reply",
    [
        Reply("x" * 5001),
        Reply(itertools.repeat(b"x" * 1000)),
        Reply(gzip.compress(b"x" * 1_000_000), headers={"Content-Encoding": "gzip"}),
    ],
)
def test_the_size_limit_holds_for_endless_and_compressed_pages(server, reply):
    with pytest.raises(PageRefused, match="limit of 5,000 bytes"):
        served(server, reply, max_bytes=5000)


def test_a_page_that_trickles_meets_the_total_time_limit(server):
    def trickle():
        while not server.closing.wait(0.01):
            yield b"x"

    with pytest.raises(PageUnavailable):
        served(server, Reply(trickle()), timeout_s=0.2)


@pytest.mark.parametrize("host", ["127.0.0.1", "inner.test", "user:word@inner.test", "[::ffff:127.0.0.1]"])
def test_private_addresses_are_refused_by_default(server, host):
    with pytest.raises(PageRefused, match="private address"):
        read(f"http://{host}:{server.server_port}/")
    assert not server.requests


@pytest.mark.parametrize("host", ["127.0.0.1", "inner.test"])
def test_a_redirect_to_a_private_address_is_refused(server, host):
    server.routes["/"] = Reply("", 302, {"Location": f"http://{host}:{server.server_port}/secret"})
    with pytest.raises(PageRefused, match="private address"):
        read(f"http://site.test:{server.server_port}/", allow_hosts=["site.test"])
    assert [request.path for request in server.requests] == ["/"]


def test_a_redirect_is_followed_by_name_and_carries_no_cookie(server):
    server.routes = {
        "/a/old": Reply("", 301, {"Location": "new", "Set-Cookie": "a=b"}),
        "/a/new": Reply(FACT),
    }
    url = f"http://site.test:{server.server_port}/a/old"
    page = read(url, allow_hosts=["site.test"])
    assert (page.url, page.text) == (url, FACT)
    assert server.requests[1].headers["Host"] == f"site.test:{server.server_port}"
    assert "Cookie" not in server.requests[1].headers


@pytest.mark.parametrize(
    ("tag", "text"),
    [
        ('<meta http-equiv="refresh" content="0; url=/new">', FACT),
        ("""<META CONTENT="5;URL='new'" HTTP-EQUIV=Refresh>""", FACT),
        ('<meta http-equiv="refresh" content="5">', "Old."),
        ('<meta http-equiv="refresh" content="5; url=/#top">', "Old."),
        ('<meta http-equiv="refresh" content="900; url=/new">', "Old."),
        ('<noscript><meta http-equiv="refresh" content="0; url=/new"></noscript>', "Old."),
    ],
)
def test_a_meta_refresh_is_followed_where_it_is_a_redirect(server, tag, text):
    server.routes["/new"] = Reply(FACT)
    assert served(server, Reply(f"<html><head>{tag}</head><body><p>Old.", headers=HTML)).text == text


def test_a_meta_refresh_meets_the_guard(server):
    server.routes["/"] = Reply(f'<meta http-equiv="refresh" content="0; url={server.url}/a">', headers=HTML)
    with pytest.raises(PageRefused, match="private address"):
        read(f"http://site.test:{server.server_port}/", allow_hosts=["site.test"])
    assert [request.path for request in server.requests] == ["/"]


@pytest.mark.parametrize(
    ("robots", "kind"),
    [
        (Reply("User-agent: *\nDisallow: /a"), PageBlocked),
        (Reply("\ufeffUser-agent: leadline\nDisallow: /*.txt$\n\nUser-agent: *\nAllow: /"), PageBlocked),
        (Reply("", 301, {"Location": "/rules"}), PageBlocked),
        (Reply("", 503), PageUnavailable),
        (Reply("User-agent: *\nDisallow: /a\nAllow: /a.txt"), None),
        (Reply("User-agent: otherbot\nDisallow: /"), None),
        (Reply("", 403), None),
        (Reply(itertools.repeat(b"#" * 9999)), None),
    ],
)
def test_robots_txt_holds_at_each_redirect(server, robots, kind):
    server.routes = {
        "/robots.txt": robots,
        "/rules": Reply("User-agent: *\nDisallow: /"),
        "/a.txt": Reply(FACT),
    }
    redirect = Reply("", 302, {"Location": "/a.txt"})
    if kind:
        with pytest.raises(kind, match=r"robots\.txt") as raised:
            served(server, redirect, robots=True)
        assert type(raised.value) is kind
        assert "/a.txt" not in [request.path for request in server.requests]
    else:
        assert served(server, redirect, robots=True).text == FACT
        assert [request.path for request in server.requests] == ["/robots.txt", "/", "/a.txt"]


def test_the_user_agent_is_sent_and_picks_the_rules(server):
    server.routes["/robots.txt"] = Reply("User-agent: *\nDisallow: /\n\nUser-agent: acmebot\nAllow: /")
    assert served(server, Reply(FACT), robots=True, user_agent="AcmeBot/1.0 (+https://a.test)").text == FACT
    assert {request.headers["User-Agent"] for request in server.requests} == {"AcmeBot/1.0 (+https://a.test)"}
    with pytest.raises(ValueError, match="user_agent"):
        ReaderOptions(user_agent="a\r\nCookie: b")


def test_a_proxy_is_used_only_with_the_guard_knowingly_off(server):
    with pytest.raises(ValueError, match="allow_private"):
        ReaderOptions(proxy=server.url)
    server.routes["/a"] = Reply(FACT)
    assert read("http://far.test/a", proxy=server.url, allow_private=True).text == FACT
    assert server.requests[0].headers["Host"] == "far.test"


@pytest.fixture
def sent(monkeypatch):
    """Stand in for the transport, so that no connection is made, and fail as a dead host would."""
    requests = []

    async def refuse(self, request):
        requests.append(request)
        raise httpx2.ConnectError("refused")

    monkeypatch.setattr(httpx2.AsyncHTTPTransport, "handle_async_request", refuse)
    return requests


def test_the_address_that_was_checked_is_the_one_connected_to(sent):
    answers = iter([["1.2.3.4", "1.2.3.5"]])

    async def rebinding(host):
        return next(answers, LOOPBACK)

    with pytest.raises(PageUnavailable):
        read("https://site.test/a", rebinding)
    assert [str(request.url) for request in sent] == ["https://1.2.3.4/a", "https://1.2.3.5/a"]
    assert sent[0].extensions["sni_hostname"] == sent[0].headers["Host"] == "site.test"


def test_one_private_address_among_public_ones_refuses_the_host(sent):
    with pytest.raises(PageRefused):
        read("https://site.test/", resolver_of({"site.test": ["1.2.3.4", "127.0.0.1"]}))
    assert not sent


@pytest.mark.parametrize(
    ("names", "kind"),
    [
        ({CONTROL_HOST: LOOPBACK}, PageGone),
        ({CONTROL_HOST: LOOPBACK, "site.test": socket.EAI_AGAIN}, PageUnavailable),
        ({}, NoNetwork),
        ({CONTROL_HOST: socket.EAI_AGAIN, "site.test": socket.EAI_AGAIN}, NoNetwork),
        ({"site.test": ["1.2.3.4"]}, NoNetwork),
    ],
)
def test_no_network_is_not_taken_for_no_such_host(sent, names, kind):
    with pytest.raises(kind):
        read("https://site.test/", resolver_of(names))


def test_a_resolver_that_never_answers_is_no_network():
    async def silent(host):
        await asyncio.Event().wait()

    with pytest.raises(NoNetwork):
        read("https://site.test/", silent, timeout_s=1)


@pytest.mark.parametrize(
    "url",
    ["", "notes.md", "file:///notes.md", "ftp://site.test/", "http://", "http://[x/", "http://a.test:99999/"],
)
def test_only_web_urls_are_read(sent, url):
    with pytest.raises(PageRefused):
        read(url)


def test_public_and_private_addresses():
    private = """127.8.0.1 10.0.0.1 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1
        255.255.255.255 :: ::1 fe80::1%eth0 fd00::1 fec0::1 ff02::1 ::ffff:10.0.0.1 ::10.0.0.1
        64:ff9b::a00:1 64:ff9b:1::1 2002:a00:1::1"""
    assert [address for address in private.split() if is_public(address)] == []
    assert all(map(is_public, ["1.2.3.4", "2a00::1", "::ffff:1.2.3.4", "64:ff9b::102:304"]))
