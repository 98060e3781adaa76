"""A model's summary, as text and for a notebook."""

from html import escape
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from residlab.stats.model import Model

# The border alone marks a note, so that it reads in light and dark themes.
NOTE_STYLE = "border-left:4px solid #e69f00;padding-left:.6em"


def describe(model: "Model") -> str:
    family = model.family.name.replace("_", " ")
    family = (
        "Bernoulli" if family == "binomial" and model.trials.max() == 1 else family.capitalize()
    )
    kind = "mixed model" if model.is_mixed else "GLM"
    return f"{family} {kind}, {model.link.name} link, {len(model.y):,} rows"


def _facts(model: "Model") -> list[str]:
    facts = []
    for name, effect in model.random_effects.items():
        terms = list(effect.sd.index)
        parts = [f"SD of {term} {sd:.4g}" for term, sd in effect.sd.round(10).items()]
        parts += [
            f"correlation of {first} and {second} {effect.correlation.loc[first, second]:.2f}"
            for index, first in enumerate(terms)
            for second in terms[index + 1 :]
            if effect.correlation.loc[first, second]
        ]
        facts.append(f"{name} ({len(effect.modes):,} levels): {', '.join(parts)}")
    if model.theta is not None:
        facts.append(f"theta {model.theta:.4g} (variance = mean + mean² / theta)")
    return [*facts, f"Log-likelihood {model.loglik:.2f}, AIC {model.aic:.2f}"]


def as_text(model: "Model") -> str:
    table = model.table().to_string(float_format="{:.4g}".format)
    notes = [f"Note: {note}" for note in model.notes]
    return "\n".join([describe(model), model.formula, "", table, "", *_facts(model), *notes])


def as_html(model: "Model") -> str:
    table = model.table().to_html(float_format="{:.4g}".format, border=0)
    return (
        f'<div class="tex2jax_ignore mathjax_ignore"><p><strong>{describe(model)}</strong><br>'
        f"<code>{escape(model.formula)}</code></p>{notes_as_html(model.notes)}{table}"
        f"<p>{'<br>'.join(map(escape, _facts(model)))}</p></div>"
    )


def notes_as_html(notes: tuple[str, ...]) -> str:
    return "".join(f'<p style="{NOTE_STYLE}">{escape(note)}</p>' for note in notes)
