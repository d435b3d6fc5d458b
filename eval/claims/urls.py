"""Where a URL written in running text ends, and when two URLs name the same page."""

import re
from urllib.parse import unquote

from leadline.agent.common.text.terms import HAN

_NOT_IN_URL = r"\s<>\"`|\[\]()\x00-\x1f，。；：！？、（）【】［］《》「」“”‘’…—"
_SCHEME = r"(?:(?:https?|ftp|file|corpus)://|(?<![\w.@/])www\.(?=\w))"


def _url_step(excluded: str) -> str:
    """A stretch of a URL, or a pair of brackets that belongs to it."""
    return (
        rf"(?:[^{excluded},;]++|[,;](?!https?://)|\((?!https?:)[^{_NOT_IN_URL}]*+\)"
        rf"|\[[a-z_]*+\](?==)|\[[\da-f]*+:[\da-f:]++\]|(?<=[{HAN}_])（[{HAN}]{{1,8}}）)"
    )


BARE_URL = rf"{_SCHEME}{_url_step(_NOT_IN_URL)}++"
# Chinese prose runs on with no space, so it joins a URL only where a path segment or a value begins.
URL_IN_PROSE = rf"{_SCHEME}{_url_step(_NOT_IN_URL + HAN)}++(?:(?<![A-Za-z\d]){_url_step(_NOT_IN_URL)}++)?"
_PARTS = re.compile(r"(?:([A-Za-z][\w+.-]*)://([^/?#]*))?([^?#]*)\??([^#]*)(.*)", re.DOTALL)
_DOI = re.compile(r"^(?:doi:\s*|https?://(?:dx\.)?doi\.org/)(?=10\.)", re.IGNORECASE)
# Decoding these would change the URL's structure: /a%2Fb is not /a/b.
_RESERVED_ESCAPE = re.compile(r"%(2[356BFbf]|3[DFdf])")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def trim_url(candidate: str) -> str:
    """Cut from a bare URL the punctuation of the sentence around it."""
    return candidate.rstrip(".,;:!?'*\\")


def url_key(url: str) -> str:
    """Return a key that is equal for two spellings of one address. It is not itself an address."""
    parts = _PARTS.fullmatch(_DOI.sub("https://doi.org/", url.strip()))
    assert parts is not None  # every part is optional
    scheme, host, path, query, fragment = parts.groups("")
    scheme = scheme.lower()
    if scheme in _DEFAULT_PORTS:
        host = host.lower().removesuffix(_DEFAULT_PORTS[scheme])
    # On the web, only a single-page app's route picks a page. In a corpus, a fragment may name a document.
    fragment = re.split("#?:~:", fragment)[0]
    if scheme in _DEFAULT_PORTS and not fragment.startswith(("#/", "#!")):
        fragment = ""
    parameters = [_decode(pair) for pair in query.split("&") if pair and not pair.lower().startswith("utm_")]
    return (
        (f"{scheme}://{host}" if scheme else "")
        + _decode(path).rstrip("/")
        + ("?" + "&".join(parameters) if parameters else "")
        + _decode(fragment)
    )


def _decode(text: str) -> str:
    protected = _RESERVED_ESCAPE.sub(lambda escape: "%25" + escape[1].upper(), text)
    try:
        return unquote(protected, errors="strict")
    except UnicodeDecodeError:  # another encoding, such as GBK
        return text
