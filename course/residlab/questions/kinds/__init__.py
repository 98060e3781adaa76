"""The kinds of question. Each has a form, which reduces and reads answers, and a key."""

from residlab.questions.kinds.base import Form
from residlab.questions.kinds.choice import ChoiceForm
from residlab.questions.kinds.expression import ExpressionForm
from residlab.questions.kinds.function import FunctionForm
from residlab.questions.kinds.number import NumberForm, NumbersForm
from residlab.questions.kinds.plot import PlotForm

FORMS: dict[str, type[Form]] = {
    form.kind: form
    for form in (NumberForm, NumbersForm, ChoiceForm, ExpressionForm, FunctionForm, PlotForm)
}
