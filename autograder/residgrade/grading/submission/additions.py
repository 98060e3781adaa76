"""What a student added to a locked code cell. Colab and VS Code do not honour the lock."""

from dataclasses import dataclass, field

from residgrade.grading.submission.statements import EVERY_NAME, statements


@dataclass
class Additions:
    before: list[str] = field(default_factory=list)  # to run before the instructor's cell
    after: list[str] = field(default_factory=list)
    withheld: set[str] = field(default_factory=set)  # given values that the student built on


def find_additions(given: str, edited: str, is_python: bool, trusting: bool) -> Additions:
    """A statement that replaces a given value is dropped.

    One that builds on it, as ``data["log_y"] = ...`` does, may be honest or not. It counts only
    when ``trusting``, and so does all of an edited cell that cannot be read as Python.
    """
    ours, theirs = statements(given), statements(edited)
    if not is_python or ours is None or theirs is None:
        if set(edited.split()) <= set(given.split()):
            return Additions()
        return Additions(after=[edited]) if trusting else Additions(withheld={EVERY_NAME})
    known = {statement.meaning for statement in ours}
    values = {name for statement in ours if not statement.is_import for name in statement.sets}
    defined = {name for statement in ours for name in statement.sets}
    kept = {statement.meaning for statement in theirs}
    rewritten = {name for one in ours if one.meaning not in kept for name in one.sets} & values
    last_given = max((at for at, one in enumerate(theirs) if one.meaning in known), default=0)
    found, available_later = Additions(), set[str]()
    for at, statement in enumerate(theirs):
        changed = statement.sets & (values if statement.is_import else defined)
        if statement.meaning in known:
            available_later |= statement.sets
        elif changed & rewritten or changed - statement.reads:
            continue
        elif changed and not trusting:
            found.withheld |= statement.sets
        elif at < last_given and statement.reads.isdisjoint(available_later):
            found.before.append(statement.text)  # the given code may read it, as it does the id
        else:
            found.after.append(statement.text)
            available_later |= statement.sets
    return found
