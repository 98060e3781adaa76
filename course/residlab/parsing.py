"""Parsing Python from several threads, as the grader does."""

import ast
import threading

# In Python 3.11.7, two threads that build syntax trees at once can raise a SystemError.
_ONE_AT_A_TIME = threading.Lock()


def parse_statements(source: str, name: str) -> list[ast.stmt]:
    with _ONE_AT_A_TIME:
        return ast.parse(source, name).body


def parse_expression(source: str) -> ast.expr:
    with _ONE_AT_A_TIME:
        return ast.parse(source, mode="eval").body
