"""The URLs that a browser reads. Each handler blocks, so it runs in a thread."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter
from fastapi import Query as FromUrl
from fastapi.responses import HTMLResponse, Response

from leadline.eval.web.labels import LabelFile
from leadline.eval.web.links import Links
from leadline.eval.web.live.jobs import JobRegistry
from leadline.eval.web.rendering import View, render
from leadline.eval.web.run_index import NotFound, RunIndex
from leadline.eval.web.share import saved_html
from leadline.eval.web.views import audit, comparisons, queue, research, runs, trace
from leadline.eval.web.views.audit import Attempt
from leadline.eval.web.views.listing import Query

LINKS = Links()


@dataclass(frozen=True)
class Site:
    run_index: RunIndex
    registry: JobRegistry
    labels: LabelFile
    regressions: Path


def page_response(view: View, section: str = "runs", status: int = 200) -> Response:
    frame = View("page", view.title, {"body": render(view, LINKS), "section": section})
    return HTMLResponse(render(frame, LINKS).encode(errors="replace"), status)  # a folder may have any name


def _part(view: View) -> Response:
    return HTMLResponse(render(view, LINKS))


def _download(data: bytes, name: str, media_type: str) -> Response:
    headers = {"Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}"}
    return Response(data, media_type=media_type, headers=headers)


def run_pages(site: Site) -> APIRouter:
    router, run_index = APIRouter(), site.run_index

    @router.get("/")
    @router.get("/runs")
    def run_list(query: Annotated[Query, FromUrl()]) -> Response:
        return page_response(runs.run_list(run_index, query))

    @router.get("/runs/{key}")
    def overview(key: str, query: Annotated[Query, FromUrl()]) -> Response:
        return page_response(runs.overview(run_index.run(key), query))

    @router.get("/runs/{key}/metrics")
    def metrics(key: str) -> Response:
        return page_response(runs.metrics_page(run_index.run(key)))

    @router.get("/runs/{key}/plots")
    def plots(key: str) -> Response:
        return _part(comparisons.run_plots(run_index.run(key)))

    @router.get("/runs/{key}/settings")
    def settings(key: str) -> Response:
        return page_response(runs.settings(run_index.run(key)))

    @router.get("/runs/{key}/saved")
    def saved(key: str) -> Response:
        return _download(b"".join(saved_html(run_index.run(key).folder.path)), f"{key}.html", "text/html")

    @router.get("/runs/{key}/report")
    def report(key: str, task: str, repeat: int = 0) -> Response:
        return page_response(audit.audit(Attempt(run_index.run(key), task, repeat), site.labels))

    @router.get("/runs/{key}/markdown")
    def markdown(key: str, task: str, repeat: int = 0) -> Response:
        result = Attempt(run_index.run(key), task, repeat).result
        if not result or not result.report:
            raise NotFound("This task has no report.")
        return _download(result.report.encode(), f"{task}.md", "text/markdown")

    @router.get("/runs/{key}/source")
    def source(key: str, task: str, claim: int, citation: int, repeat: int = 0) -> Response:
        return page_response(audit.source(Attempt(run_index.run(key), task, repeat), claim, citation))

    @router.get("/runs/{key}/trace")
    def steps(key: str, task: str, repeat: int = 0, claim: int = 0) -> Response:
        return page_response(trace.trace(Attempt(run_index.run(key), task, repeat), claim))

    @router.get("/runs/{key}/call")
    def call(key: str, call: str) -> Response:
        return _part(trace.exchange(run_index.run(key), call))

    return router


def queue_pages(site: Site) -> APIRouter:
    router, run_index = APIRouter(prefix="/runs/{key}/queue"), site.run_index

    @router.get("")
    def frame(key: str, size: int = 0) -> Response:
        return page_response(queue.frame(run_index.run(key), size))

    @router.get("/claim")
    def claim(key: str, place: int) -> Response:
        return _part(queue.blind_claim(run_index.run(key), place))

    @router.get("/progress")
    def progress(key: str, size: int = 0) -> Response:
        return _part(queue.progress(run_index.run(key), size))

    return router


def comparison_pages(site: Site) -> APIRouter:
    router, run_index = APIRouter(), site.run_index

    @router.get("/compare")
    def pair(baseline: str = "", candidate: str = "", page: int = 0) -> Response:
        before, after = (run_index.run(key) if key else None for key in (baseline, candidate))
        return page_response(comparisons.pair_page(run_index.runs()[0], before, after, page), "compare")

    @router.get("/compare/verdict")
    def verdict(baseline: str, candidate: str, page: int = 0) -> Response:
        return _part(comparisons.verdict(run_index.run(baseline), run_index.run(candidate), page))

    @router.get("/compare/task")
    def task_pair(baseline: str, candidate: str, task: str, repeat: int = 0) -> Response:
        return page_response(
            comparisons.task_pair(run_index.run(baseline), run_index.run(candidate), task, repeat), "compare"
        )

    @router.get("/sweeps/{key}")
    def sweep(key: str) -> Response:
        found = run_index.sweep(key)
        return page_response(comparisons.sweep_page(found, *run_index.cells(found)))

    @router.get("/sweeps/{key}/findings")
    def findings(key: str) -> Response:
        found = run_index.sweep(key)
        return _part(comparisons.sweep_findings(found, *run_index.cells(found)))

    @router.get("/sweeps/{key}/saved")
    def saved(key: str) -> Response:
        return _download(b"".join(saved_html(run_index.sweep(key).path)), f"{key}.html", "text/html")

    return router


def research_pages(site: Site) -> APIRouter:
    router, registry = APIRouter(), site.registry

    @router.get("/research")
    def ask(again: str = "") -> Response:
        return page_response(research.ask_page(registry, site.run_index, again), "research")

    @router.get("/research/{key}")
    def question(key: str) -> Response:
        found = research.Question.find(key, registry, site.run_index)
        return page_response(research.question_page(found), "research")

    return router
