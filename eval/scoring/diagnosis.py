"""Gives a failed or wrong task its failure type and failing step, with no model call.

It follows the answer from search to report, and blames the first place that lost it. docs/failures.md
has the rules.
"""

import re
from collections.abc import Mapping, Sequence

from leadline.agent.common.secrets import conceal
from leadline.agent.common.text.terms import words
from leadline.agent.common.wording import pluralize, shorten
from leadline.agent.runtime.trace import Span
from leadline.eval.claims.urls import url_key
from leadline.eval.scoring.case import Case
from leadline.eval.scoring.completion import does_what_is_asked
from leadline.eval.scoring.trajectory import Trajectory
from leadline.eval.store.records import CheckedClaim, Failure, FailureType, Tally

_LONGEST_REASON = 200
_RETRIEVING = ("search", "read", "knowledge_base")
_NAME_OR_FIGURE = re.compile(r"(?<= )[A-Z][a-z]+|\d+(?:[.,]\d+)*")
_UNCITED = "It cites no source, so nothing shows whether what it says is true."
_CAPS = ("loop", "step_limit", "token_limit")
_TYPE_OF_STOP: dict[str, FailureType] = {
    "time_limit": "timeout",
    "context": "context",
    "truncated": "context",
    "report_too_large": "context",
    "reply_too_large": "context",
    "refusal": "selection",
}


def diagnose(case: Case, metrics: Mapping[str, Tally]) -> Failure | None:
    """Return None for a task that is right, or of which nothing that could be judged is wrong."""
    if case.result.status == "failed":
        return _why_it_ended(case, Trajectory(case.spans))
    completion = metrics["task_completion"]
    is_wrong = does_what_is_asked(case) is False
    if not is_wrong and (completion.total or not completion.n):
        return _wrong_citations(case)
    trajectory = Trajectory(case.spans)
    if not is_wrong:
        missed = next(each for each in case.criteria if each.kind == "rubric" and each.is_met is False)
        return _failure("omission", trajectory.answer_step, f"It misses a rubric item: {missed.text}")
    if not case.task.answerable:
        return _failure("hallucination", trajectory.answer_step, "It answers a question that has no answer.")
    return _lost_in_research(case, trajectory) or _lost_in_writing(case, trajectory)


def _why_it_ended(case: Case, trajectory: Trajectory) -> Failure:
    stop, error = case.result.stop, case.result.error or "The task failed."
    if stop in _CAPS:
        return _loop_failure(trajectory, error)
    if stop == "time_limit":
        slowest = max(
            [*trajectory.models, *trajectory.tools], key=lambda span: span.end_s - span.start_s, default=None
        )
        return _failure("timeout", slowest.step if slowest else trajectory.last_step, error)
    # The span that ended the task is the one that its error quotes; earlier faults were survived.
    calls = [span for span in (*trajectory.models, *trajectory.tools) if span.fault == "error"]
    suspects = (*trajectory.given_up, *trajectory.unanswered, *calls)
    fatal = next((span for span in suspects if span.error and conceal(span.error) in error), None)
    kind = _TYPE_OF_STOP.get(stop) or (_type_of(fatal) if fatal else "unclassified")
    return _failure(kind, fatal.step if fatal else trajectory.last_step, error)


def _wrong_citations(case: Case) -> Failure | None:
    """One invented source is enough, since no judge decides that. A judge errs, so it must fault most."""
    for claim in case.claims:
        if claim.dangling or any(citation.verdict == "unretrieved" for citation in claim.citations):
            return _hallucination(claim, Trajectory(case.spans), "It cites a source that it never retrieved")
    cited = [(claim, citation.verdict) for claim in case.claims for citation in claim.citations]
    wrong = [claim for claim, verdict in cited if verdict in ("unsupported", "partial")]
    if 2 * len(wrong) <= len(cited):
        return None
    fail = pluralize(
        len(cited), "citation does not support its claim", "citations do not support their claims"
    )
    reason = f"{len(wrong)} of {fail}, first"
    return _hallucination(wrong[0], Trajectory(case.spans), reason)


def _lost_in_research(case: Case, trajectory: Trajectory) -> Failure | None:
    """Return why the agent never read what it needed, or None if it did, or nobody can tell."""
    if not case.result.sources_known:
        return None
    read = set(map(url_key, case.result.sources))
    missing = {key: url for url in case.task.sources if (key := url_key(url)) not in read}
    if not missing and (case.task.sources or _may_have_read_the_answer(case)):
        return None

    reads = [span for span in trajectory.unanswered if span.name == "read"]
    for span in reads:
        url = str(span.detail.get("url"))
        if url_key(url) in missing or not (missing or read):
            step = trajectory.first_hits.get(
                url_key(url), span.step
            )  # a batch of searches reads after its last
            return _failure(_type_of(span), step, f"{url} could not be read. {span.error}")
    if planning := [span for span in trajectory.given_up if span.role == "planner"]:
        return _fault(planning[0], "Research ended on an unusable reply.")
    searches = [span for span in trajectory.unanswered if span.name == "search"]
    if searches and 2 * len(searches) >= len(trajectory.searches):
        return _fault(
            searches[0],
            f"{len(searches)} of {pluralize(len(trajectory.searches), 'search', 'searches')} failed.",
        )
    if trajectory.models and not trajectory.searches and not read:
        return _never_searched(case, trajectory)
    if case.result.stop in _CAPS or trajectory.mostly_repeats:
        return _loop_failure(trajectory, "It repeated itself or hit a cap before it had the evidence.")
    if missing and missing.keys() <= trajectory.first_hits.keys():
        key = min(missing, key=trajectory.first_hits.__getitem__)
        return _failure(
            "omission", trajectory.first_hits[key], f"Search returned {missing[key]}, which was not read."
        )
    unfound = next((url for key, url in missing.items() if key not in trajectory.first_hits), None)
    reason = f"{unfound} was never found." if unfound else "No page that was read holds the answer."
    return _failure(
        "retrieval", trajectory.searches[-1].step if trajectory.searches else trajectory.last_step, reason
    )


def _never_searched(case: Case, trajectory: Trajectory) -> Failure:
    if trajectory.tools or any("search" in span.name.split("/") for span in trajectory.models):
        return _failure("selection", trajectory.spans[0].step, "It chose other actions, and never searched.")
    if case.abstains:
        return _failure("retrieval", trajectory.answer_step, "It had no sources, and gave no answer.")
    if not case.task.has_criteria:
        return _failure("unclassified", trajectory.answer_step, _UNCITED)
    return _cut_short(case, trajectory) or _failure(
        "hallucination", trajectory.answer_step, "It answered from memory, with no source."
    )


def _may_have_read_the_answer(case: Case) -> bool:
    """For a task with no gold sources. A page cannot be searched for "yes", or for a key point."""
    answers = [" ".join(words(answer)) for answer in case.task.answers]
    if not answers or case.task.key_points or {"yes", "no"} & set(answers):
        return bool(case.result.sources)
    read = _words_read(case)
    return read is None or any(f" {answer} " in read for answer in answers)


def _words_read(case: Case) -> str | None:
    """The words of every page that was read, between spaces, or None where some are not known."""
    pages = list(map(case.session.services.calls.journal.page, case.result.sources.values()))
    if None in pages or not case.result.sources_known:
        return None
    return f" {' '.join(word for page in pages if page for word in words(f'{page.title} {page.text}'))} "


def _has_made_up_name(case: Case, claim: CheckedClaim) -> bool:
    """A judge may pass a sentence in which only the name or the figure is wrong."""
    names = set(words(" ".join(_NAME_OR_FIGURE.findall(claim.text)))) - set(words(case.task.question))
    read = _words_read(case) if names else None
    return read is not None and any(f" {name} " not in read for name in names)


def _lost_in_writing(case: Case, trajectory: Trajectory) -> Failure:
    if failure := _cut_short(case, trajectory) or _kept_from_the_writer(case, trajectory):
        return failure
    if tools := [span for span in trajectory.unanswered if span.name not in _RETRIEVING]:
        return _fault(tools[0], f"The {tools[0].name} tool never gave a result.")
    if not case.abstains:
        claims = _answering(case) if case.task.answers else case.claims  # key points may stand anywhere
        unfounded = [claim for claim in claims if claim.verdict in ("unsupported", "partial")]
        if 2 * len(unfounded) > len(claims):
            return _hallucination(unfounded[0], trajectory, "No source supports")
        if case.task.answers and claims and _has_made_up_name(case, claims[0]):
            return _hallucination(claims[0], trajectory, "No page that was read has a name or figure of")
        if 2 * (len(unfounded) + sum(claim.verdict == "uncited" for claim in claims)) > len(claims):
            return _failure("unclassified", trajectory.answer_step, _UNCITED)
    if case.result.stop in _CAPS:
        return _loop_failure(trajectory, "It repeated itself or hit a cap, and had to answer.")
    cited = {url_key(url) for claim in case.claims for url in claim.urls}
    reason = "It declines to answer." if case.abstains else "The report leaves out what was asked."
    if not case.result.sources_known and cited.isdisjoint(map(url_key, case.task.sources)):
        return _failure("unclassified", trajectory.answer_step, f"{reason} What it read is not known.")
    return _failure("omission", trajectory.answer_step, reason)


def _answering(case: Case) -> Sequence[CheckedClaim]:
    """Return the claim that the judge took for the report's answer, or else the first."""
    spans = [span for each in case.criteria if each.kind == "answer" for span in each.spans]
    within = [
        claim for claim in case.claims if any(claim.start < end and start < claim.end for start, end in spans)
    ]
    return (within or case.claims)[:1]


def _cut_short(case: Case, trajectory: Trajectory) -> Failure | None:
    """A fault in another section is not why the opening answer is wrong."""
    only_opening = trajectory.answer is not None and not case.task.key_points and bool(case.task.answers)
    overflowed = [
        span for span in trajectory.spans if span.fault == "context" and not span.detail.get("rejected")
    ]
    for span in (*trajectory.given_up, *overflowed):
        in_answer = trajectory.answer is not None and (span.step, span.lane) == (
            trajectory.answer.step,
            trajectory.answer.lane,
        )
        if in_answer or (span.role == "writer" and not only_opening):
            return _fault(span, "The writer's text or evidence was lost.")
    return None


def _kept_from_the_writer(case: Case, trajectory: Trajectory) -> Failure | None:
    """Return the step that dropped a gold page, where the trace says what the writer was shown."""
    shown = {url_key(url) for span in trajectory.steps for url in span.detail.get("urls", ())}
    dropped = next((url for url in case.task.sources if url_key(url) not in shown), None)
    if not (shown and dropped):
        return None
    if trajectory.given_up:
        return _fault(trajectory.given_up[0], f"{dropped} never reached the writer.")
    step = trajectory.step_that_dropped(url_key(dropped))
    return _failure("omission", step, f"{dropped} was read, and never reached the writer.")


def _loop_failure(trajectory: Trajectory, reason: str) -> Failure:
    return _failure(
        "loop", trajectory.repeats[0].step if trajectory.repeats else trajectory.last_step, reason
    )


def _hallucination(claim: CheckedClaim, trajectory: Trajectory, reason: str) -> Failure:
    return _failure("hallucination", trajectory.step_that_wrote(claim.text), f"{reason}: {claim.text}")


def _fault(span: Span, consequence: str) -> Failure:
    return _failure(_type_of(span), span.step, f"{consequence} {span.error}")


def _type_of(span: Span) -> FailureType:
    if span.fault and span.fault != "error":
        return span.fault
    if span.injected:  # a tool that is down gives no answer, as one that is slow gives none
        return "timeout"
    if span.kind == "model":  # the provider failed, which says nothing of the agent
        return "unclassified"
    return "retrieval" if span.name in _RETRIEVING else "parameter"


def _failure(kind: FailureType, step: int | None, reason: str) -> Failure:
    return Failure(type=kind, step=step, reason=shorten(reason, _LONGEST_REASON))
