import json
import shlex
import uuid

import pytest

from leadline.agent.common.secrets import conceal, conceal_override, redact, redact_json, remember_environment


def new_key():
    return f"made-up-{uuid.uuid4().hex[:14]}7"


@pytest.mark.parametrize(
    "form",
    [
        "python ag.py --api-key KEY --depth 2",
        "python ag.py --openai_api_key=KEY",
        "python ag.py --token 'KEY'",
        "python ag.py -apiKey KEY",
        "python ag.py --key KEY",
        "env TAVILY_API_KEY=KEY python ag.py",
        'sh -c "DB_PASS=KEY python ag.py"',
        "curl -H 'Authorization: Bearer KEY' http://localhost/ask",
        'curl -H "X-Api-Key: KEY" http://localhost/ask',
        "curl -H x-api-key:KEY http://localhost/ask",
        "curl -u me:KEY http://localhost/ask",
        "curl https://me:KEY@localhost/ask",
        "curl https://KEY@localhost/ask",
        "curl http://localhost/ask?api_key=KEY&depth=2",
        """python ag.py --config '{"api_key": "KEY", "depth": 2}'""",
    ],
)
def test_a_key_in_a_command_is_masked_and_the_rest_stays(form):
    def masked(shape):
        key = new_key()
        return shape(form.replace("KEY=", "key=").replace("KEY", key)), key

    expected = form.replace("KEY=", "key=").replace("KEY", "***")
    text, key = masked(lambda command: conceal({"command": command})["command"])
    assert (text, redact(f"It said {key}.")) == (expected, "It said ***.")
    assert conceal(text, "command") == text
    assert masked(lambda command: conceal(shlex.split(command), "command"))[0] == shlex.split(expected)
    typed, key = masked(lambda command: conceal_override(f"agent.command={json.dumps(shlex.split(command))}"))
    assert json.loads(typed.partition("=")[2]) == shlex.split(expected)


@pytest.mark.parametrize(
    ("typed", "stored"),
    [
        ("agent.command=ag --password hunter --n 2", "agent.command=ag --password *** --n 2"),
        ("agent.command=[ag,--api-key,abc,--n,2]", "agent.command=[ag,--api-key,***,--n,2]"),
        ("agent.command=ag sk-proj-Zx81Qm27Lp04Vt55", "agent.command=ag ***"),
        ("agent.command=ag -k 0f3a9c1e5b2d46807f3a9c1e5b2d4680", "agent.command=ag -k ***"),
        ("+agent.env={SERVICE_TOKEN:abc,DEPTH:2}", "+agent.env={SERVICE_TOKEN:***,DEPTH:2}"),
        ("model.headers.X-Api-Key=short", "model.headers.X-Api-Key=***"),
    ],
)
def test_short_and_unnamed_keys_are_masked_in_overrides(typed, stored):
    assert conceal_override(typed) == stored


@pytest.mark.parametrize(
    "typed",
    [
        "agent.command=python ag.py --max-tokens 4096 --sort-key created_at_2024 --key points --auth none",
        "agent.command=python ag.py --api-key-file keys/prod1.txt --token-limit 100000 --no-auth --monkey x",
        "agent.command=sh -c 'python ag.py --api-key $MY_KEY' --tokenizer cl100k_base",
        "agent.command=uv run --with git+https://example.org/a@659be9c1aa2d46807f3a9c1e5b77468011223344 ag",
        "agent.prompt=The key: be brief. A password: never.",
        "model.api_key_env=OPENAI_API_KEY",
        "model.body.stop_token=END",
        "dataset.path=data/sk-hynix-earnings-2024.csv",
    ],
)
def test_ordinary_settings_stay(typed):
    assert conceal_override(typed) == typed


@pytest.mark.parametrize(
    "message",
    [
        "usage: ag.py [--api-key API_KEY]; --api-key required",
        "Invalid token: authentication failed. KeyError: 'section_12345'. Unknown key: gpt-4o-mini",
        "The bearer of bad news forgot the password: nobody knew it.",
    ],
)
def test_ordinary_messages_stay(message):
    assert conceal(message) == message


def test_the_environment_gives_its_keys_and_not_its_words(monkeypatch, tmp_path):
    keys = {name: new_key() for name in ("ACME_API_KEY", "GITHUB_PAT", "SECRET_KEY_BASE", "OPENAI_API_KEY_2")}
    ordinary = {"POSTGRES_PASSWORD": "postgres", "LLM_API_KEY": "not-needed-here", "PWD": str(tmp_path)}
    ordinary |= {"TOKEN_MODEL": "gpt-4o-mini-2024", "MAX_TOKENS": "10000000", "SORT_KEY": "published_2024"}
    password = new_key()
    for name, value in (keys | ordinary | {"DATABASE_URL": f"postgres://me:{password}@db/x"}).items():
        monkeypatch.setenv(name, value)
    remember_environment()
    assert {redact(key) for key in (*keys.values(), password)} == {"***"}
    assert redact(" ".join(ordinary.values())) == " ".join(ordinary.values())


def test_a_key_that_was_cut_or_escaped_is_masked():
    key = f'{uuid.uuid4().hex}"/x'
    conceal(key, "password")
    assert redact(f"{key[9:]} and {key[:20]}...") == "*** and ***..."
    assert json.loads(redact_json(json.dumps({key: [f"a {key}", 0.5]}).encode())) == {"***": ["a ***", 0.5]}
