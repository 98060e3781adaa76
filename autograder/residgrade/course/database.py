"""Two checks on a gradebook, before nbgrader opens it and creates whatever is missing."""

from pathlib import Path

import sqlalchemy as sql
from nbgrader.api import Base

from residlab.errors import InputError


def require_in_place(path: Path) -> None:
    """nbgrader cuts a gradebook's path at a question mark, so the marks may lie outside."""
    stray = Path(str(path).partition("?")[0])
    if not path.exists() and stray.is_file():
        raise InputError(
            f"This course's gradebook was written to {stray}, because of the question mark in "
            f"the folder's name. Move that file to {path}."
        )


def require_current_tables(url: str) -> None:
    with sql.create_engine(url, poolclass=sql.NullPool).connect() as connection:
        tables = sql.inspect(connection).get_multi_columns()
    for (_, name), columns in tables.items():
        wanted = Base.metadata.tables.get(name)
        if wanted is not None and set(wanted.c.keys()) - {column["name"] for column in columns}:
            raise InputError(
                "The gradebook is from an older nbgrader. Run `nbgrader db upgrade`, which "
                "keeps a copy of it, and then run this command again."
            )
