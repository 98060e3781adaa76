"""Expand a formula's tree into its response, fixed terms, offsets and random terms."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from residlab.errors import InputError
from residlab.stats.formulas.syntax import Node, parse

MAX_TERMS = 300
Term = tuple[Node, ...]  # the variables of one main effect or interaction


@dataclass
class Terms:
    """One linear predictor: the whole right-hand side, or what stands before a bar."""

    intercept: bool = True
    fixed: list[Term] = field(default_factory=list)
    offsets: list[Node] = field(default_factory=list)
    random: list[tuple["Terms", Term]] = field(default_factory=list)

    def variables(self) -> list[Node]:
        return list(dict.fromkeys(variable for term in self.fixed for variable in term))

    def covariates(self) -> tuple[str, ...]:
        """The columns behind the fixed terms and the offsets."""
        nodes = self.variables() + self.offsets
        return tuple(dict.fromkeys(name for node in nodes for name in node.names()))

    def slopes(self) -> list[str]:
        """The columns behind the random slopes."""
        return [name for effects, _ in self.random for name in effects.names()]

    def names(self) -> Iterator[str]:
        """Every column that the predictor reads."""
        yield from self.covariates()
        for effects, grouping in self.random:
            yield from effects.names()
            yield from (name for node in grouping for name in node.names())


def read_formula(text: str, columns: Sequence[str]) -> tuple[Node, Terms]:
    """The response and the predictor. A dot stands for the `columns` outside the response."""
    tree = parse(text)
    if tree.operator != "~":
        raise InputError('The formula needs a response, a ~ and predictors, as in "y ~ x".')
    response, predictor = tree.parts
    used = set(response.names())
    others = [Node("name", column) for column in columns if column not in used]
    terms = _Expander(others).run(predictor)
    if response in terms.variables():
        raise InputError(f"{response} is on both sides of the formula.")
    return response, terms


def read_zero_formula(text: str, count: Terms) -> Terms:
    """A zero part's predictor. As in glmmTMB, a dot stands for the count part's fixed terms."""
    if text.replace(" ", "") == "~.":
        return Terms(count.intercept, count.fixed)
    if not text.lstrip().startswith("~"):
        raise InputError(f'A zero part\'s formula has no response, as in "~ x", unlike {text!r}.')
    predictor = parse(text.lstrip()[1:])
    if "." in predictor.names():
        raise InputError('In a zero part a dot must stand alone: "~ ." repeats the fixed terms.')
    terms = _Expander([]).run(predictor)
    if terms.random:
        raise InputError("Random effects can go in the count part only, not in the zero part.")
    if not (terms.intercept or terms.fixed):
        raise InputError('The zero part has nothing to fit. For one probability write "~ 1".')
    return terms


def read_predictor(text: str) -> Terms:
    """The terms of a right-hand side."""
    return _Expander([]).run(parse(text))


def _distinct(terms: Iterable[Term]) -> list[Term]:
    found: dict[frozenset[Node], Term] = {}
    for term in terms:
        found.setdefault(frozenset(term), tuple(dict.fromkeys(term)))
        if len(found) > MAX_TERMS:
            raise InputError(f"The formula expands to more than the limit of {MAX_TERMS} terms.")
    return list(found.values())


def _cross(left: list[Term], right: list[Term]) -> list[Term]:
    return _distinct(first + second for first in left for second in right)


class _Expander:
    def __init__(self, others: list[Node]) -> None:
        self.others = others
        self.terms = Terms()
        self.seen: dict[Node, int] = {}

    def run(self, node: Node) -> Terms:
        # As in R: main effects first, and within a term the variables in order of appearance.
        terms = sorted(self.expand(node), key=len)
        self.terms.fixed = [tuple(sorted(term, key=self.seen.__getitem__)) for term in terms]
        return self.terms

    def expand(self, node: Node, adding: bool = True) -> list[Term]:
        match node.operator, node.parts:
            case (None, _):
                return self.leaf(node, adding)
            case ("(", (inside,)) if node.is_random_term:
                if not adding:
                    raise InputError(f"Add {node} with +, or leave it out.")
                self.add_random(inside)
                return []
            case ("|" | "||", _):
                raise InputError("A random term needs brackets, as in y ~ x + (1 | group).")
            case ("(" | "+", (inside,)):
                return self.expand(inside, adding)
            case ("-", (inside,)):
                self.expand(inside, not adding)
                return []
            case ("+", (left, right)):
                return _distinct(self.expand(left, adding) + self.expand(right, adding))
            case ("-", (left, right)):
                kept = self.expand(left, adding)
                removed = set(map(frozenset, self.expand(right, not adding)))
                return [term for term in kept if frozenset(term) not in removed]
            case (":" | "*" | "/", (left, right)):
                return self.interact(node.value, self.operand(left), self.operand(right))
            case ("^", (left, right)):
                return self.power(node, self.operand(left), right)
        raise InputError(f"'{node}' is not a model term. Arithmetic goes inside I(), as in I(x^2).")

    def operand(self, node: Node) -> list[Term]:
        if terms := self.expand(node):
            return terms
        raise InputError(f"'{node}' cannot be part of an interaction. Arithmetic goes inside I().")

    def leaf(self, node: Node, adding: bool) -> list[Term]:
        if node.kind in ("number", "text"):
            if node.value not in ("0", "1"):
                raise InputError(f"{node} is not a model term; only 0 and 1 (the intercept) are.")
            self.terms.intercept = (node.value == "1") == adding
            return []
        if node.calls("offset"):
            if not adding:
                raise InputError(f"Add {node} with +, and put any minus sign inside it.")
            if node not in self.terms.offsets:
                self.terms.offsets.append(node)
            return []
        variables = self.others if node == Node("name", ".") else [node]
        for variable in variables:
            self.seen.setdefault(variable, len(self.seen))
        return _distinct((variable,) for variable in variables)

    def interact(self, symbol: str, left: list[Term], right: list[Term]) -> list[Term]:
        if symbol == "/":
            return _distinct(left + _cross([sum(left, ())], right))
        both = _cross(left, right)
        return both if symbol == ":" else _distinct(left + right + both)

    def power(self, node: Node, base: list[Term], exponent: Node) -> list[Term]:
        # R reads x^2 as plain x, without a word. Nobody who types it means that.
        if len(base) == 1 or not (exponent.value.isdecimal() and 0 < float(exponent.value) < 10):
            raise InputError(f"For a power write I({node}); (a + b)^2 means interactions.")
        terms = base
        for _ in range(int(exponent.value) - 1):
            terms = _distinct(terms + _cross(terms, base))
        return terms

    def add_random(self, bar: Node) -> None:
        effects, groupings = (_Expander(self.others).run(part) for part in bar.parts)
        nested = effects.random or effects.offsets or groupings.random or groupings.offsets
        if nested or not groupings.fixed or not (effects.intercept or effects.fixed):
            raise InputError(f"({bar}) is not a random term such as (1 | group) or (x | group).")
        blocks = [effects]
        if bar.operator == "||":
            blocks = [Terms()] if effects.intercept else []
            blocks += [Terms(intercept=False, fixed=[term]) for term in effects.fixed]
        for grouping in groupings.fixed:
            # lme4 names the inner factor of a/b "b:a".
            ordered = grouping[::-1] if bar.parts[1].operator == "/" else grouping
            self.terms.random += [(block, ordered) for block in blocks]
