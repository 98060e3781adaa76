"""Parse R's formula syntax into a tree, and write it out again. The text is never run as code."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

from residlab.errors import InputError

MAX_LENGTH = 5000
MAX_NESTING = 30
MAX_OPERATORS = 300

_TOKEN = re.compile(
    r"""\s*(?:
        (?P<number>(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?(?![\w.]))
      | (?:splines::)?(?P<name>[\w.]+|`[^`]+`)
      | (?P<text>"[^"]*"|'[^']*')
      | (?P<symbol>\*\*|\|\||[<>=!]=|[-+*/^:~|&<>=!(),])
    )""",
    re.VERBOSE,
)
# How tightly each operator binds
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
        is_named_argument = self.operator == "="
        for part in self.parts[1:] if is_named_argument else self.parts:
            yield from part.names()

    def walk(self) -> Iterator["Node"]:
        """The node and all that lie under it."""
        yield self
        for part in self.parts:
            yield from part.walk()

    def calls(self, *functions: str) -> bool:
        return self.kind == "call" and self.value in functions

    def with_name_as(self, name: str, value: "Node") -> "Node":
        """The expression with `value` wherever the name stood."""
        if self == Node("name", name):
            return value
        return replace(self, parts=tuple(part.with_name_as(name, value) for part in self.parts))

    @property
    def is_factor_of_a_column(self) -> bool:
        return self.calls(*MAKE_FACTORS) and [part.kind for part in self.parts] == ["name"]

    @property
    def is_random_term(self) -> bool:
        return self.operator == "(" and self.parts[0].operator in ("|", "||")


MAKE_FACTORS = ("factor", "as.factor", "C")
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
            # Only ^ groups from the right.
            right = self.expression(power - 1 if symbol == "^" else power, depth + 1)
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
            call = Node("call", value, tuple(arguments))
            # Anywhere else, pi is free to be the name of a column.
            return (
                call.with_name_as("pi", Node("number", "pi")) if call.calls("sin", "cos") else call
            )
        if kind in ("name", "number", "text"):
            return Node(kind, value)
        place = "at its end" if kind == "end" else f"before {value!r}"
        raise InputError(f'The formula lacks a name {place}. A whole one reads like "y ~ x".')


def written(node: Node | str) -> str:
    """An expression, or a column's name, as a formula must spell it."""
    return str(_quoted(Node("name", node) if isinstance(node, str) else node))


def _quoted(node: Node) -> Node:
    if node.kind == "name" and not node.value.replace(".", "_").isidentifier():
        return replace(node, value=f"`{node.value}`")
    return replace(node, parts=tuple(map(_quoted, node.parts)))


def summands(formula: str) -> list[str]:
    """What stands between the plus signs of the right-hand side."""
    return [written(node) for node in _summands(parse(formula).parts[1])]


def _summands(node: Node) -> list[Node]:
    if node.operator != "+":
        return [node]
    return [summand for part in node.parts for summand in _summands(part)]


def updated(formula: str, change: str) -> str:
    """As R's update: a `change` such as ". ~ . + z" has dots for the two sides of `formula`.

    Any other `change` is a whole formula, and comes back as it is.
    """
    if not isinstance(change, str) or change.partition("~")[0].strip() not in ("", "."):
        return change
    response, old = parse(formula).parts

    def apply(node: Node) -> list[str]:
        """The terms, each after its sign."""
        match node.operator, node.parts:
            case "+", (left, right):
                return apply(left) + apply(right)
            case "-", (left, right):
                kept, term = apply(left), written(right)
                # Only fixed terms can be subtracted, so the others are struck out.
                if f"+ {term}" in kept and (right.is_random_term or right.calls("offset")):
                    return [other for other in kept if other != f"+ {term}"]
                return [*kept, f"- {term}"]
        if node == Node("name", "."):
            return [f"+ {term}" for term in summands(formula)]
        in_brackets = Node("operator", "(", (old,))
        return [f"+ {written(node.with_name_as('.', in_brackets))}"]

    terms = " ".join(apply(parse(change.partition("~")[2]))).removeprefix("+ ")
    return f"{written(response)} ~ {terms or 1}"
