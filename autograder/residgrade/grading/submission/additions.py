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
    kept = {statement.meaning for statement in theirs}
    given_names = {name for statement in ours for name in statement.sets}
    given_values = {
        name for statement in ours if not statement.is_import for name in statement.sets
    }
    # The values whose given statement the student deleted or edited.
    rewritten = {name for one in ours if one.meaning not in kept for name in one.sets}
    rewritten &= given_values
    last_given = max((at for at, one in enumerate(theirs) if one.meaning in known), default=0)
    additions, set_by_then = Additions(), set[str]()  # by the given code, or after it
    for at, statement in enumerate(theirs):
        if statement.meaning in known:
            set_by_then |= statement.sets
            continue
        # Importing a library a second time changes nothing.
        changed = statement.sets & (given_values if statement.is_import else given_names)
        replaces_given = bool(changed & rewritten) or not changed <= statement.reads
        if replaces_given:
            continue
        if changed and not trusting:
            additions.withheld |= statement.sets
        elif at < last_given and statement.reads.isdisjoint(set_by_then):
            additions.before.append(statement.text)  # the given code may read it, as it does the id
        else:
            additions.after.append(statement.text)
            set_by_then |= statement.sets
    return additions
