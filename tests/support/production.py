"""A small application in production, traced by MLflow's autologging or by the OpenTelemetry SDK, and rated.

python production.py MODEL_URL writes mlflow.db and its exports. Autologging patches `openai`, so it runs apart.
"""

import json
import sys
from contextlib import redirect_stdout
from pathlib import Path

TOWNS = [
    f"{start}{end}"
    for start in ("Tarn", "Sel", "Orl", "Brin")
    for end in ("wick", "by", "ford", "mouth", "dale")
]
RATED_UP, UNRATED, UNEXPLAINED, *EXPLAINED = TOWNS
USER = "ann@example.org"
REPLY = "Nobody knows."


def question(town):
    return f"Who designed the {town} Bridge?"


def page(town):
    text = f"The {town} Bridge was designed by Ilse Marrow{town.lower()}."
    return {"url": f"https://example.org/{town}", "title": town, "text": text}


def comment(town):
    return None if town == UNEXPLAINED else f"It should name the designer: Marrow{town.lower()}"


def trace_with_mlflow(model_url):
    import leadline.eval.tracking.library  # noqa: F401 (keeps MLflow off the internet)

    # isort: split
    import mlflow
    import openai
    from mlflow.cli.traces import commands
    from mlflow.entities import AssessmentSource, Document

    mlflow.set_tracking_uri("sqlite:///mlflow.db")
    experiment = mlflow.set_experiment("support").experiment_id
    mlflow.openai.autolog()
    client = openai.OpenAI(base_url=model_url, api_key="none")
    user = AssessmentSource("HUMAN", USER)

    @mlflow.trace(span_type="RETRIEVER")
    def retrieve(town):
        return [Document(page(town)["text"], {"doc_uri": page(town)["url"], "title": town})]

    @mlflow.trace
    def answer(user_id, query):
        mlflow.update_current_trace(metadata={"mlflow.trace.user": user_id})
        prompt = f"{retrieve(query.split()[3])[0].page_content}\n\n{query}"
        reply = client.chat.completions.create(model="m", messages=[{"role": "user", "content": prompt}])
        return reply.choices[0].message.content

    def find_last():
        mlflow.flush_trace_async_logging()
        return mlflow.get_last_active_trace_id()

    for town in TOWNS:
        answer(USER, question(town))
        rate = {"trace_id": find_last(), "name": "user_feedback", "source": user}
        if town != UNRATED:
            given = mlflow.log_feedback(**rate, value=False, rationale=comment(town))
        if town == RATED_UP:  # on second thoughts, whatever a judge says
            mlflow.override_feedback(
                trace_id=given.trace_id, assessment_id=given.assessment_id, value=True, source=user
            )
            mlflow.log_feedback(
                **rate | {"name": "relevance", "source": AssessmentSource("LLM_JUDGE")}, value="no"
            )

    traces = mlflow.search_traces(locations=[experiment], return_type="list")
    Path("traces.jsonl").write_text("".join(trace.to_json() + "\n" for trace in traces))
    table = mlflow.search_traces(locations=[experiment])
    table.to_csv("table.csv")
    table.to_json("table.json", orient="records")
    with Path("search.json").open("w") as file, redirect_stdout(file):
        commands(["search", "--experiment-id", experiment, "--output", "json"], standalone_mode=False)

    # Autologging alone, with no span of the application's own.
    mlflow.set_experiment("chat")
    call = {"id": "c", "type": "function", "function": {"name": "search", "arguments": "{}"}}
    messages = [
        {"role": "system", "content": "Be brief."},
        {"role": "user", "content": "What crosses the Orl?"},
        {
            "role": "assistant",
            "content": json.dumps({"url": "https://example.org/made-up", "text": "A ford."}),
        },
        {"role": "user", "content": [{"type": "text", "text": "Who designed it?"}]},
        {"role": "assistant", "tool_calls": [call]},
        {"role": "tool", "tool_call_id": "c", "content": json.dumps({"results": [page("Orlby")]})},
    ]
    list(client.chat.completions.create(model="m", messages=messages, stream=True))
    last = find_last()
    mlflow.log_feedback(trace_id=last, name="user_feedback", value="thumbs_down")
    mlflow.log_expectation(trace_id=last, name="expected_response", value="Ilse Marroworlby")
    mlflow.log_expectation(trace_id=last, name="expected_facts", value=["It is a bridge."])
    mlflow.log_expectation(trace_id=last, name="reviewer", value=USER)


def trace_with_opentelemetry(path, how="event"):
    """`how` is where the rating goes: an event of the span, or a later span with a link or the response's id."""
    from opentelemetry.sdk.trace import TracerProvider
    from opentelemetry.sdk.trace.export import ConsoleSpanExporter, SimpleSpanProcessor
    from opentelemetry.trace import Link

    def messages(role, text):
        return json.dumps([{"role": role, "parts": [{"type": "text", "content": text}]}])

    with Path(path).open("w") as file:
        provider = TracerProvider(shutdown_on_exit=False)
        provider.add_span_processor(SimpleSpanProcessor(ConsoleSpanExporter(out=file)))
        tracer = provider.get_tracer("support")
        for town in TOWNS:
            rating = {
                "gen_ai.evaluation.name": "user_feedback",
                "gen_ai.evaluation.score.value": float(town == RATED_UP),
                "gen_ai.evaluation.explanation": comment(town) or "",
            }
            response = {"gen_ai.response.id": "same" if how == "same id" else f"resp-{town}"}
            asked = {"gen_ai.input.messages": messages("user", question(town)), "user.email": USER}
            with tracer.start_as_current_span("invoke_agent", attributes=asked) as root:
                found = {"gen_ai.retrieval.documents": json.dumps([page(town) | {"id": "1", "score": 0.9}])}
                tracer.start_span("retrieval", attributes=found).end()
                chat = {
                    "gen_ai.input.messages": messages("user", f"{page(town)['text']} {question(town)}"),
                    "gen_ai.output.messages": messages("assistant", REPLY),
                }
                tracer.start_span("chat", attributes=chat | response).end()
                if how == "event" and town != UNRATED:
                    root.add_event("gen_ai.evaluation.result", rating)
            if how == "link" and town != UNRATED:
                own = {"rating": "up" if town == RATED_UP else "down", "comment": comment(town) or ""}
                tracer.start_span(
                    "POST /feedback", attributes=own, links=[Link(root.get_span_context())]
                ).end()
            elif how.endswith("id") and town != UNRATED:
                tracer.start_span("rate", attributes=rating | response).end()


if __name__ == "__main__":
    trace_with_mlflow(sys.argv[1])
