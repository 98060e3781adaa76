"""The kinds of question. Each has a form, which reduces and reads answers, and a key."""

from .base import Form
from .choice import ChoiceForm
from .expression import ExpressionForm
from .function import FunctionForm
from .number import NumberForm, NumbersForm
from .plot import PlotForm

FORMS: dict[str, type[Form]] = {
    form.kind: form
    for form in (NumberForm, NumbersForm, ChoiceForm, ExpressionForm, FunctionForm, PlotForm)
}
