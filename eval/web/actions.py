"""The URLs under /api: all that changes anything, the labels, and the event stream."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Header
from fastapi.responses import Response, StreamingResponse
from pydantic import BaseModel, Field

from leadline.agent.common.wording import pluralize
from leadline.agent.errors import InputError
from leadline.eval.analysis.failures.mining import add_task
from leadline.eval.data.task_file import MAX_QUESTION_CHARACTERS
from leadline.eval.judges.base import Label
from leadline.eval.runs.correction import apply_labels, label_claim
from leadline.eval.store.records import BlindLabel
from leadline.eval.web.labels import ArrivalOrder
from leadline.eval.web.live.jobs import Job
from leadline.eval.web.pages import Site
from leadline.eval.web.run_index import NotFound
from leadline.eval.web.views.audit import Attempt
from leadline.eval.web.views.queue import sample_of


class ResearchRequest(BaseModel, extra="forbid"):
    topic: str = Field(max_length=MAX_QUESTION_CHARACTERS)
    agent: str = ""
    model: str = ""
    search: str = ""


class NamedTask(BaseModel, extra="forbid"):
    task: str = Field(min_length=1)


class Sent(BaseModel, extra="forbid"):
    sender: str = Field("", max_length=64)  # a browser tab
    sent: int = 0  # rises with each label that it gives


class Labelling(NamedTask, Sent):
    repeat: int = 0
    claim: int  # from 1
    label: Label | None  # null takes it back


class BlindLabelling(Sent):
    id: str
    label: BlindLabel
    idle: list[int] = []


def action_routes(site: Site) -> APIRouter:
    router, arrivals = APIRouter(prefix="/api"), ArrivalOrder()

    def job_at(key: str) -> Job:
        if job := site.registry.jobs.get(key):
            return job
        raise NotFound("This server is not researching that question. Its run, if any, is under Runs.")

    @router.post("/research")
    def research(question: ResearchRequest) -> Response:
        return _events(site.registry.start(question.topic, question.model_dump(exclude={"topic"})))

    @router.get("/research/{key}/events")
    def events(key: str, last_event_id: Annotated[int, Header(ge=0)] = 0) -> Response:
        return _events(job_at(key), last_event_id)

    @router.post("/research/{key}/stop")
    def stop(key: str) -> dict[str, str]:
        job_at(key).stop("It was stopped from its page.")
        return {"message": "Stopping. Calls in flight get a few seconds to finish."}

    @router.post("/runs/{key}/labels")
    def label(key: str, given: Labelling) -> dict[str, str]:
        attempt = Attempt(site.run_index.run(key), given.task, given.repeat)
        attempt.run.folder.check_shareable()
        claim = attempt.claim(given.claim)
        if not (evidence := attempt.evidence(claim)):
            raise InputError("This claim has no source text, so there is nothing to label it against.")
        store = partial(
            site.labels.set, attempt.run.info, attempt.task.question, claim, evidence, given.label
        )
        arrivals.save(given.sender, given.sent, (key, attempt.key, given.claim), store)
        return {
            "message": f"Saved as {given.label} in {site.labels.path}." if given.label else "Label removed."
        }

    @router.get("/runs/{key}/labels")
    def labels(key: str, task: str, repeat: int = 0) -> list[str]:
        return Attempt(site.run_index.run(key), task, repeat).read_labels(site.labels)

    @router.post("/runs/{key}/sample")
    def label_blind(key: str, given: BlindLabelling) -> dict[str, str]:
        sample = sample_of(site.run_index.run(key))
        if not (claim := next((each for each in sample.order if each.id == given.id), None)):
            raise NotFound("This run's sample has no such claim. Reload the page.")
        label = label_claim(claim, given.label, given.idle, "the labelling queue")
        arrivals.save(given.sender, given.sent, (key, claim.id), partial(apply_labels, sample, [label]))
        return {"message": f"Saved as {given.label}."}

    @router.post("/runs/{key}/regressions")
    def regression(key: str, given: NamedTask) -> dict[str, str]:
        mined = add_task(site.run_index.run(key).folder, given.task, site.regressions)
        place = f"{mined.out}, which has {pluralize(mined.total, 'task')}"
        done = f"Added to {place}." if mined.added else f"Already in {place}."
        return {"message": " ".join([done, *mined.warnings])}

    return router


def _events(job: Job, sent: int = 0) -> Response:
    headers = {"Connection": "keep-alive", "X-Accel-Buffering": "no", "Location": f"/research/{job.key}"}
    return StreamingResponse(job.stream(sent), media_type="text/event-stream", headers=headers)
