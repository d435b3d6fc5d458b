import random
from fractions import Fraction

import pytest

from leadline.agent.errors import ToolError
from leadline.agent.tools.calculator import calculate


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ("0.1 + 0.2", "0.3"),
        ("23,910 − 18,400", "5510"),
        ("2^10", "1024"),
        ("2 ** 64", "18446744073709551616"),
        ("-7 // 2", "-4"),
        ("-7 % 2", "1"),
        ("2 / 3", "0.666666666667"),
        ("round(2.5) + max(1, 200)", "203"),
        ("sqrt(16) × 25", "100"),
        ("0 * -1", "0"),
        ("10 ** 100", "1e+100"),
    ],
)
def test_arithmetic_is_exact(expression, value):
    assert calculate(expression) == value


@pytest.mark.parametrize(
    "expression",
    [
        *[
            "9**9**9**9",
            "1e999999999",
            "exp(10**300)",
            "round(1, 10**300)",
            "1/0",
            "0**-1",
            "sqrt(-1)",
            "ln(0)",
        ],
        *["open('x')", "(1).real", "'a' * 9", "[1] * 9", "1 << 99", "True + 1", "x", "", "1 +", "1\0", "1j"],
        *[
            "-" * 499 + "x",
            "(" * 240 + "1" + ")" * 240,
            "1+" * 300 + "1",
            "max()",
            "max(1,200, 3,400)",
            "1, 2",
        ],
    ],
)
def test_anything_else_is_a_tool_error(expression):
    with pytest.raises(ToolError):
        calculate(expression)


def test_it_agrees_with_fractions():
    chance = random.Random(0)
    for _ in range(300):
        a, b, c, d = (chance.randint(-999, 999) or 1 for _ in range(4))
        expected = Fraction(a + b * c, d) - a % d + b // c
        assert float(calculate(f"({a} + {b} * {c}) / {d} - {a} % {d} + {b} // {c}")) == pytest.approx(
            expected
        )
