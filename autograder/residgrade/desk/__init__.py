"""The marking desk: a Jupyter Server extension that shows the course at ``/desk``.

Every Jupyter server loads this module, so it imports nothing until a page is asked for.
"""

from typing import Any


def _jupyter_server_extension_points() -> list[dict[str, str]]:
    return [{"module": __name__}]


def _load_jupyter_server_extension(server: Any) -> None:
    from residgrade.desk.routes import routes

    server.web_app.add_handlers(".*$", routes(server))
