"""A scripted judging model, and small reports for it."""

import re
from dataclasses import dataclass

from leadline.experiments.loopback.script import Script

OFFLINE = ["fetch.enabled=false", "tracking.enabled=false"]
LEXICAL = ["judge=lexical", *OFFLINE]


def judged_by(server, *overrides, name="scripted"):
    return [
        "judge=llm",
        f"judge.model.base_url={server.url}",
        f"judge.model.name={name}",
        *OFFLINE,
        *overrides,
    ]


def between(tag, text):
    return [body for _, body in re.findall(rf"<{tag}-(\w+)>\n(.*?)\n</{tag}-\1>", text, re.DOTALL)]


def claims_in(text):
    return re.findall(r"^\d+\. (.*)$", between("claims", text)[0], re.MULTILINE)


def prompt_of(request):
    return next(message["content"] for message in request["messages"] if message["role"] == "user")


@dataclass
class JudgeScript(Script):
    """A claim is supported as far as the sources hold its clauses word for word."""

    def on_give_verdicts(self, text, schema):
        sources = " ".join(between("source", text))
        verdicts = []
        for number, claim in enumerate(claims_in(text), 1):
            clauses = claim.rstrip(".").split(" and ")
            found = [clause for clause in clauses if clause in sources]
            verdict = "supported" if found == clauses else "partial" if found else "unsupported"
            verdicts.append({"claim": number, "quote": " ... ".join(found), "verdict": verdict})
        return [{"verdicts": verdicts}]

    def on_grade_report(self, text, schema):
        """A criterion is met if the report holds the words after its last colon; French abstains."""
        (report,), grades = between("report", text), []
        for number, line in enumerate(between("criteria", text)[0].split("\n"), 1):
            sought = ["Je ne sais pas"] if "abstains:" in line else line.rpartition(": ")[2].split(" | ")
            quote = next((each for each in sought if each.rstrip(".") in report), "")
            grades.append(
                {"criterion": number, "quote": quote, "reason": "So.", "grade": "met" if quote else "unmet"}
            )
        return [{"grades": grades}]


def url(number):
    return f"https://example.org/{number}"


def report(body, *texts, **fields):
    """A row whose marker [n] cites the nth text. None is a source that has no text."""
    listing = "\n".join(f"[{number}] {url(number)}" for number in range(1, len(texts) + 1))
    sources = {url(number): text for number, text in enumerate(texts, 1)}
    return {
        "article": f"{body}\n\n## References\n\n{listing}\n" if texts else body,
        "sources": sources,
        **fields,
    }


def values(outcome):
    assert outcome.code == 0, outcome.err
    return {name: estimate["value"] for name, estimate in outcome.json["metrics"].items()}
