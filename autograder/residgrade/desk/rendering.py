"""The desk's templates, and the filters that they use."""

from residgrade.common.reasons import Action, Reason
from residgrade.common.wording import duration, moment, some
from residgrade.desk.visit import Visit
from residgrade.feedback import markup
from residgrade.gradebook.results import Status
from residgrade.gradebook.spreadsheet import status_of

# An assignment's pages, by address.
TABS = {
    "needs": "Needs you",
    "mark": "Marking",
    "students": "Students",
    "likeness": "Likeness",
    "insights": "Insights",
}
_TEMPLATES = markup.templates("residgrade.desk", "templates")
_TEMPLATES.filters |= {
    "moment": moment,
    "duration": duration,
    "some": some,
    "status": status_of,
    "prose": markup.prose,
    "code": markup.code,
    "output": markup.output,
}
_TEMPLATES.globals |= {"Action": Action, "Reason": Reason, "Status": Status, "tabs": TABS}


def render(visit: Visit, template: str, **values: object) -> str:
    values = {"assignment": visit.get("assignment"), **values}
    return _TEMPLATES.get_template(f"{template}.html").render(visit=visit, url=visit.url, **values)


def problem(visit: Visit, sentence: str) -> str:
    return render(visit, "problem", sentence=sentence, assignment="")
