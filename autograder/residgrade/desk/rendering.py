"""The desk's templates, and the filters that they use."""

from functools import partial

from jinja2 import Environment, PackageLoader, StrictUndefined

from residgrade.common.reasons import Action, Reason
from residgrade.common.wording import duration, moment, number, some
from residgrade.desk.visit import Visit
from residgrade.feedback import markup
from residgrade.gradebook.results import Status
from residgrade.gradebook.spreadsheet import status_of

_TEMPLATES = Environment(
    loader=PackageLoader("residgrade.desk"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_TEMPLATES.filters |= {
    "points": partial(number, decimals=2),
    "moment": moment,
    "duration": duration,
    "some": some,
    "status": status_of,
    "prose": markup.prose,
    "code": markup.code,
    "output": markup.output,
}
_TEMPLATES.globals |= {
    "Action": Action,
    "Reason": Reason,
    "Status": Status,
    "code_styles": markup.CODE_STYLES,
}


def render(visit: Visit, template: str, **values: object) -> str:
    values = {"assignment": visit.get("assignment"), **values}
    return _TEMPLATES.get_template(f"{template}.html").render(visit=visit, url=visit.url, **values)


def problem(visit: Visit, sentence: str) -> str:
    return render(visit, "problem", sentence=sentence, assignment="")
