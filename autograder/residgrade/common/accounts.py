"""Who is making a change, for the log."""

import getpass
from typing import Any


def signed_in_name(handler: Any) -> str:
    """For a request to a Jupyter server: JupyterHub's user, or else the server's own account."""
    # Jupyter's own token or password lets in the server's owner, under an invented name.
    knows_people = not type(handler.identity_provider).__module__.startswith("jupyter_server.")
    return str(handler.current_user.username) if knows_people else getpass.getuser()
