"""Students' text on a terminal."""


def printable(text: str) -> str:
    """File names come from students, and may hold a terminal's control codes."""
    return "".join(character if character.isprintable() else "?" for character in text)
