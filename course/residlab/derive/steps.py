"""A derivation: sentences, each with a chain of equal SymPy expressions."""

from dataclasses import dataclass
from typing import Any

import sympy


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
        typeset = [sympy.latex(form, order="none") for form in self.forms]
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
