"""Where a URL written in running text ends, and when two URLs name the same page."""

import re
from urllib.parse import unquote

from leadline.agent.text.terms import HAN

_URL_CHARACTER = r"[^\s<>\"`|\[\]()\x00-\x1f，。；：！？、（）【】［］《》「」“”‘’…—]"
BARE_URL = (
    r"(?:(?:https?|ftp|file|corpus)://|(?<![\w.@/])www\.(?=\w))"
    rf"(?:{_URL_CHARACTER}(?<![,;](?=https?://))|\((?!https?:){_URL_CHARACTER}*+\)|\[[a-z_]*+\](?==)"
    rf"|\[[\da-f]*+:[\da-f:]++\]|(?<=[{HAN}_])（[{HAN}]{{1,8}}）)++"
)
_RUN_ON_CHINESE = re.compile(rf"[^{HAN}]*[A-Za-z0-9](?=[{HAN}])")
_PARTS = re.compile(r"(?:([A-Za-z][\w+.-]*)://([^/?#]*))?([^?#]*)\??([^#]*)(.*)", re.DOTALL)
_DOI = re.compile(r"^(?:doi:\s*|https?://(?:dx\.)?doi\.org/)(?=10\.)", re.IGNORECASE)
# Decoding these would change the URL's structure: /a%2Fb is not /a/b.
_RESERVED_ESCAPE = re.compile(r"%(2[356BFbf]|3[DFdf])")
_DEFAULT_PORTS = {"http": ":80", "https": ":443"}


def trim_url(candidate: str, *, in_prose: bool) -> str:
    """Cut from a match of `BARE_URL` what belongs to the sentence around it."""
    if in_prose and (before_chinese := _RUN_ON_CHINESE.match(candidate)):
        candidate = before_chinese[0]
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
