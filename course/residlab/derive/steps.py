"""A derivation: sentences, each with a chain of equal SymPy expressions."""

from dataclasses import dataclass
from typing import Any

import sympy
from sympy.printing.latex import LatexPrinter


class _Printer(LatexPrinter):  # type: ignore[misc]
    def _as_ordered_terms(self, expr: Any, order: Any = None) -> list[Any]:
        """Subtracted terms last, as on paper: y - mu, where SymPy would write -mu + y."""
        terms = super()._as_ordered_terms(expr, order)
        return sorted(terms, key=lambda term: term.could_extract_minus_sign())


class Quotient(sympy.Function):  # type: ignore[misc]
    """A fraction that stays as written until ``doit()``."""

    def doit(self, **hints: Any) -> Any:
        top, bottom = self.args
        return top.doit(**hints) / bottom.doit(**hints)

    def _latex(self, printer: Any) -> str:
        top, bottom = map(printer._print, self.args)
        return rf"\dfrac{{{top}}}{{{bottom}}}"


def difference(first: Any, second: Any) -> Any:
    """A subtraction that stays as written until ``doit()``."""
    return sympy.Add(first, sympy.Mul(-1, second, evaluate=False), evaluate=False)


class Step:
    """A sentence, then ``name = form = form ...`` typeset below it.

    ``name`` is LaTeX. The forms must equal one another, and each should come from the one before
    it by a SymPy operation.
    """

    def __init__(self, reason: str, name: str = "", *forms: Any) -> None:
        self.reason = reason
        self.name = name
        self.forms = tuple(sympy.sympify(form, strict=True) for form in forms)

    def latex(self) -> str:
        typeset = [_Printer().doprint(form) for form in self.forms]
        return " = ".join(dict.fromkeys(filter(None, [self.name, *typeset])))

    def markdown(self) -> str:
        return f"{self.reason}\n\n$${self.latex()}$$" if self.forms else self.reason


@dataclass(frozen=True)
class Derivation:
    """Steps to read, and their named results as SymPy expressions: ``derivation["variance"]``."""

    title: str
    steps: list[Step]
    results: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        if name not in self.results:
            raise KeyError(f"No result is called {name!r}. There are: {', '.join(self.results)}.")
        return self.results[name]

    def _repr_markdown_(self) -> str:
        steps = (f"**Step {n}.** {step.markdown()}" for n, step in enumerate(self.steps, 1))
        return "\n\n".join([f"**{self.title}**", *steps])

    def __repr__(self) -> str:
        return "\n".join([self.title, *(f"  {k} = {v}" for k, v in self.results.items())])
