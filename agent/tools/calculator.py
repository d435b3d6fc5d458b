"""Arithmetic on a parsed expression. Nothing is executed, and every value has a bounded size."""

import ast
import decimal
import operator
import re
from collections.abc import Callable
from decimal import Decimal

from leadline.agent.errors import ToolError

LONGEST_EXPRESSION = 500

# Decimal keeps 0.1 + 0.2 exact, and overflows at once where an integer power would fill the memory.
_CONTEXT = decimal.Context(prec=34, Emax=308, Emin=-308, rounding=decimal.ROUND_HALF_UP)
_THOUSANDS = re.compile(r"(?<![\d.,])[1-9]\d{0,2}(?:,\d{3})+(?![\d,])")
_SIGNS = str.maketrans({"^": "**", "×": "*", "÷": "/", "−": "-"})


def _floor_divide(left: Decimal, right: Decimal) -> Decimal:
    return (left / right).to_integral_value(decimal.ROUND_FLOOR)


_OPERATORS: dict[type[ast.AST], Callable[..., Decimal]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: _floor_divide,
    ast.Mod: lambda left, right: left - right * _floor_divide(left, right),
    ast.Pow: operator.pow,
    ast.USub: operator.neg,
    ast.UAdd: operator.pos,
}
_FUNCTIONS: dict[str, Callable[..., Decimal]] = {
    "abs": abs,
    "min": min,
    "max": max,
    "round": lambda value, places=0: round(value, int(places)),
    "sqrt": Decimal.sqrt,
    "exp": Decimal.exp,
    "ln": Decimal.ln,
    "log10": Decimal.log10,
}
_ALLOWED = f"Use numbers, + - * / // % **, brackets and {', '.join(_FUNCTIONS)}."


def calculate(expression: str) -> str:
    if len(expression) > LONGEST_EXPRESSION:
        raise ToolError(f"The expression is longer than {LONGEST_EXPRESSION} characters.")
    source = " ".join(expression.translate(_SIGNS).split())
    if re.search(r"min|max|round", source) and _THOUSANDS.search(source):
        raise ToolError("Write numbers without commas, and put a space after a comma between arguments.")
    source = strip_separators(source)
    try:
        with decimal.localcontext(_CONTEXT):
            value = _value(ast.parse(source, mode="eval").body, source).normalize()
    except ZeroDivisionError:
        raise ToolError("The expression divides by zero.") from None
    except ArithmeticError:
        raise ToolError("The result is undefined or too large.") from None
    except (SyntaxError, ValueError, TypeError, RecursionError):
        raise ToolError(f"That is not an arithmetic expression. {_ALLOWED}") from None
    if value != value.to_integral_value():
        value = value.normalize(decimal.Context(prec=max(value.adjusted(), 0) + 12))
    return f"{value or Decimal(0):f}" if -12 < value.adjusted() < _CONTEXT.prec else f"{value:g}"


def strip_separators(text: str) -> str:
    return _THOUSANDS.sub(lambda number: number[0].replace(",", ""), text)


def _value(node: ast.expr, source: str) -> Decimal:
    match node:
        case ast.Constant(value=int() | float()) if not isinstance(node.value, bool):
            result = +Decimal(ast.get_source_segment(source, node) or "")
        case ast.UnaryOp(op, operand) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(operand, source))
        case ast.BinOp(left, op, right) if type(op) in _OPERATORS:
            result = _OPERATORS[type(op)](_value(left, source), _value(right, source))
        case ast.Call(ast.Name(name), arguments, []) if name in _FUNCTIONS:
            result = _FUNCTIONS[name](*(_value(argument, source) for argument in arguments))
        case _:
            raise ValueError
    if not result.is_finite():
        raise ArithmeticError
    return result
