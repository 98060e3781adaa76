"""Parse R's formula syntax into a tree. The text is never run as code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from residlab.errors import InputError

MAX_LENGTH = 5000
MAX_NESTING = 30
MAX_OPERATORS = 300

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))
      | (?P<name>[\w.]+|`[^`]+`)
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<symbol>\*\*|\|\||[<>=!]=|[-+*/^:~|&<>=!(),])
    )""",
    re.VERBOSE,
)
_POWER = {"=": 1, "~": 2, "|": 3, "||": 3, "&": 4, "+": 7, "-": 7, "*": 8, "/": 8, ":": 9, "^": 11}
_POWER |= dict.fromkeys(("<", ">", "<=", ">=", "==", "!="), 6)
_PREFIX_POWER = {"!": 5, "+": 10, "-": 10}


@dataclass(frozen=True)
class Node:
    """A leaf, an operator (brackets included) or a call. It prints as R would print it."""

    kind: str  # name, number, text, operator or call
    value: str
    parts: tuple["Node", ...] = ()

    def __str__(self) -> str:
        parts = [str(part) for part in self.parts]
        if self.kind == "call":
            return f"{self.value}({', '.join(parts)})"
        if self.kind != "operator":
            return f'"{self.value}"' if self.kind == "text" else self.value
        if len(parts) == 1:
            return f"({parts[0]})" if self.value == "(" else self.value + parts[0]
        return (self.value if self.value in "^:/" else f" {self.value} ").join(parts)

    @property
    def operator(self) -> str | None:
        return self.value if self.kind == "operator" else None

    def names(self) -> Iterator[str]:
        """The columns that the expression reads."""
        if self.kind == "name" and self.value not in CONSTANTS:
            yield self.value
        for part in self.parts[self.operator == "=" :]:
            yield from part.names()


CONSTANTS = {"TRUE": True, "FALSE": False, "True": True, "False": False}


def parse(text: str) -> Node:
    if not isinstance(text, str):
        raise InputError(f'The formula must be text such as "y ~ x", not {type(text).__name__}.')
    if len(text) > MAX_LENGTH:
        raise InputError(f"The formula is longer than the limit of {MAX_LENGTH:,} characters.")
    parser = _Parser(text)
    tree = parser.expression(0, 0)
    parser.expect("end")
    return tree


def _tokens(text: str) -> Iterator[tuple[str, str]]:
    position, text = 0, text.rstrip()
    while position < len(text):
        match = _TOKEN.match(text, position)
        if not match:
            raise InputError(
                f"The formula cannot be read from {text[position:].strip()[:20]!r}. Put a column "
                "name that has spaces or punctuation between backticks, as in `plot size`."
            )
        kind, position = str(match.lastgroup), match.end()
        value = match[kind]
        if kind == "symbol":
            kind = value = value.replace("**", "^")
        yield kind, value[1:-1] if value[0] in "`\"'" else value
    yield "end", ""


class _Parser:
    """Precedence climbing, with R's order of operators."""

    def __init__(self, text: str) -> None:
        self.tokens = list(_tokens(text))[::-1]
        if sum(kind in _POWER for kind, _ in self.tokens) > MAX_OPERATORS:
            raise InputError(f"The formula has more than the limit of {MAX_OPERATORS} operators.")

    def take(self, kind: str) -> bool:
        found = self.tokens[-1][0] == kind
        if found:
            self.tokens.pop()
        return found

    def expect(self, kind: str) -> None:
        if self.take(kind):
            return
        found, value = self.tokens[-1]
        if found == "end" or found == ")":
            raise InputError("The formula's brackets do not pair up.")
        raise InputError(
            f"The formula needs an operator before {value!r}. Put a column name that has spaces "
            "between backticks, as in `plot size`."
        )

    def expression(self, floor: int, depth: int) -> Node:
        if depth > MAX_NESTING:
            raise InputError(f"The formula nests deeper than the limit of {MAX_NESTING} levels.")
        left = self.operand(depth)
        while (power := _POWER.get(self.tokens[-1][0], 0)) > floor:
            symbol = self.tokens.pop()[0]
            right = self.expression(power - (symbol == "^"), depth + 1)
            left = Node("operator", symbol, (left, right))
        return left

    def operand(self, depth: int) -> Node:
        kind, value = self.tokens.pop()
        if kind in _PREFIX_POWER:
            return Node("operator", kind, (self.expression(_PREFIX_POWER[kind], depth + 1),))
        if kind == "(":
            inside = self.expression(0, depth + 1)
            self.expect(")")
            return Node("operator", "(", (inside,))
        if kind == "name" and self.take("("):
            arguments = [self.expression(0, depth + 1)]
            while self.take(","):
                arguments.append(self.expression(0, depth + 1))
            self.expect(")")
            return Node("call", value, tuple(arguments))
        if kind in ("name", "number", "text"):
            return Node(kind, value)
        place = "at its end" if kind == "end" else f"before {value!r}"
        raise InputError(f'The formula lacks a name {place}. A whole one reads like "y ~ x".')
