"""Recorded provider faults, and ways to serve them."""

import itertools
from pathlib import Path

from leadline.experiments.loopback.script import offered
from leadline.experiments.loopback.server import Raw
from support.cli import rows

REPLIES = {row["name"]: row for row in rows(Path(__file__).parents[1] / "fixtures" / "replies.jsonl")}


def recorded(name):
    row = REPLIES[name]
    return Raw(row["body"], row["status"], row["headers"])


def error(status, message, **fields):
    return Raw({"error": {"message": message, **fields}}, status)


def once(reply, tool=None, times=1):
    """Intercept the first requests that offer `tool`. A callable `reply` gets the request."""
    count = itertools.count()

    def intercept(request):
        if (tool is None or tool in offered(request)) and next(count) < times:
            return reply(request) if callable(reply) else reply
        return None

    return intercept


def asking_for(server, tool):
    return [request for request in server.requests if tool in offered(request)]
