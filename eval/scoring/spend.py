"""What a run paid, in one sentence for the terminal and the web app."""

from leadline.agent.common.wording import pluralize
from leadline.eval.scoring.catalogue import describe
from leadline.eval.store.records import RunUsage


def describe_spend(usage: RunUsage) -> str:
    # A cost beyond the judge's, with no call of the agent's seen, is an outside agent's.
    is_outside = usage.paid_calls == usage.judge_calls and usage.judge_usd not in (None, usage.spent_usd)
    cause = (
        "the agent reported no cost, and called no model through agent.gateway"
        if is_outside
        else "set model.price"
    )
    spent = (
        f"an unknown sum ({cause})" if usage.spent_usd is None else describe("cost_usd").show(usage.spent_usd)
    )
    estimated = f" and about {usage.estimated_tokens:,} unreported" if usage.estimated_tokens else ""
    calls = (
        f"{pluralize(usage.paid_calls, 'model call')} for {pluralize(usage.paid_tokens, 'token')}{estimated}"
    )
    return f"This run made {calls}{' through Leadline' if is_outside else ''}, and spent {spent}."
