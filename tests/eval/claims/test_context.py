from leadline.eval.claims.context import Context
from leadline.eval.claims.parser import parse_report

REPORT = """## The barrage

It is old [1]. The sources differ on three points, which the list below sets out:

- **Gates.** It has ten [1]. They leak [1].
- **Lessons from the first dam**
  - It silted up [1].
- It is long [1].

Output has grown:

| Year | Output |
|---|---|
| 2019 | 500 GWh [1] |
| 2020 | 540 GWh [1] |

**Costs**

It cost 40 million, in two parts [1]:

**It opened in 1987.** Nobody came.
"""


def test_each_claim_has_its_context_and_labels_and_lead_ins_are_not_claims():
    lead = "The sources differ on three points, which the list below sets out:"
    claims = parse_report(REPORT, {"1": "https://x.test"}).claims
    assert [(claim.text, claim.context.heading, claim.context.before) for claim in claims] == [
        ("It is old.", "The barrage", ""),
        ("It has ten.", "The barrage > Gates", lead),
        ("They leak.", "The barrage > Gates", "It has ten."),
        ("It silted up.", "The barrage", "Lessons from the first dam"),
        ("It is long.", "The barrage", lead),
        ("Year: 2019; Output: 500 GWh", "The barrage", "Output has grown:"),
        ("Year: 2020; Output: 540 GWh", "The barrage", "Output has grown:"),
        ("It cost 40 million, in two parts:", "Costs", ""),  # what cites is always judged
        ("It opened in 1987.", "Costs", "It cost 40 million, in two parts:"),
        ("Nobody came.", "Costs", "It opened in 1987."),
    ]
    assert claims[6].context.cells == (("Year", "2020"), ("Output", "540 GWh"))


def test_a_bold_answer_alone_is_a_claim():
    assert [(c.text, c.context) for c in parse_report("**Paris.**").claims] == [("Paris.", Context())]
