"""A cell of Python as its top-level statements, and the names that each reads and sets."""

import ast
import re
import warnings
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import accumulate

from residlab.parsing import parse_statements

MAGIC = re.compile(rb"^([ \t]*)((?:[%!]|(?:cd|pip|conda) (?!=)).*)", re.MULTILINE)
IN_PLACE = {"append", "extend", "insert", "pop", "remove", "clear", "sort", "reverse", "update"}
IN_PLACE |= {"add", "discard", "setdefault", "fill", "seed"}
EVERY_NAME = "*"  # what `from x import *` may set
LONGEST = 100_000  # characters

warnings.filterwarnings("ignore", module="<student's cell>")  # as of "\m" in a plot's label


@dataclass(frozen=True, eq=False)
class Statement:
    node: ast.stmt
    text: str
    start: int  # in bytes, as Python counts columns

    @cached_property
    def nodes(self) -> list[ast.AST]:
        return list(ast.walk(self.node))

    @property
    def is_import(self) -> bool:
        return isinstance(self.node, ast.Import | ast.ImportFrom)

    @cached_property
    def meaning(self) -> str:
        """The same for two statements that differ only in layout."""
        # A magic is parsed as a bare name, so only its text tells it from another.
        is_word = isinstance(self.node, ast.Expr) and isinstance(self.node.value, ast.Name)
        return self.text if is_word else ast.dump(self.node)

    @cached_property
    def reads(self) -> set[str]:
        """Variables, and the libraries that it imports."""
        names = set()
        for node in self.nodes:
            match node:
                case ast.Name(name, ast.Load()) | ast.AugAssign(ast.Name(name)):
                    names.add(name)
                case ast.Import(aliases):
                    names |= {library(alias.name) for alias in aliases}
                case ast.ImportFrom(str(module)):
                    names.add(library(module))
        return names

    @cached_property
    def sets(self) -> set[str]:
        """The variables that it binds, or changes in place."""
        if isinstance(self.node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            return {self.node.name}
        loops = [node for node in self.nodes if isinstance(node, ast.comprehension)]
        local = {target for loop in loops for target in ast.walk(loop.target)}
        return {name for node in self.nodes if node not in local and (name := _name_set(node))}


@lru_cache(maxsize=256)
def statements(source: str) -> list[Statement] | None:
    """None if the cell is not Python. A magic is one statement, which reads and sets nothing."""
    if len(source) > LONGEST:
        return None
    data = source.encode(errors="replace")
    # A magic becomes a name of the same length, so that every position stays true.
    masked = MAGIC.sub(lambda line: line[1] + b"_" * len(line[2]), data)
    for code in dict.fromkeys([data, masked]):
        try:
            body = parse_statements(code.decode(), "<student's cell>")
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            continue
        lines = [0, *accumulate(map(len, data.splitlines(keepends=True)))]
        return [_statement(node, data, lines) for node in body]
    return None


def meaning(source: str) -> tuple[str, ...]:
    """The same for two cells that differ only in layout and comments. Empty if it is not code."""
    return tuple(part.meaning for part in statements(source) or [])


def library(module: str) -> str:
    return module.partition(".")[0]


def _statement(node: ast.stmt, data: bytes, lines: list[int]) -> Statement:
    first = next(iter(getattr(node, "decorator_list", [])), node)
    start = lines[first.lineno - 1] + node.col_offset
    end = lines[(node.end_lineno or node.lineno) - 1] + (node.end_col_offset or 0)
    return Statement(node, data[start:end].decode(), start)


def _name_set(node: ast.AST) -> str | None:
    match node:
        case ast.Name(name, ast.Store() | ast.Del()) | ast.FunctionDef(name) | ast.ClassDef(name):
            return name
        case ast.alias(name, alias):
            return alias or library(name)
        case (
            ast.Attribute(ctx=ast.Store() | ast.Del()) | ast.Subscript(ctx=ast.Store() | ast.Del())
        ):
            return _owner(node)
        case ast.Expr(ast.Call(ast.Attribute(owner, method), keywords=options)):
            in_place = method in IN_PLACE or any(option.arg == "inplace" for option in options)
            return _owner(owner) if in_place else None
    return None


def _owner(node: ast.AST) -> str | None:
    while isinstance(node, ast.Attribute | ast.Subscript):
        node = node.value
    return node.id if isinstance(node, ast.Name) else None
