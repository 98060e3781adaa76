"""``residgrade desk``: a Jupyter server that has sign-in and the desk, and nothing else."""

import importlib
from collections.abc import Sequence
from pathlib import Path

from jupyter_server.serverapp import ServerApp
from traitlets.config import Config


class DeskServer(ServerApp):
    default_services = ("auth", "security")  # type: ignore[assignment]

    def find_server_extensions(self) -> None:
        self.jpserver_extensions = {"residgrade.desk": True}


def serve(root: Path, jupyter_options: Sequence[str]) -> None:
    importlib.import_module("residgrade.desk.marking")  # now, and not while the first page waits
    importlib.import_module("residgrade.desk.pages")
    config = Config()
    config.Desk.course = config.ServerApp.root_dir = str(root)
    config.ServerApp.open_browser = True
    config.ServerApp.allow_root = True  # it has no kernel or terminal to offer
    config.ServerApp.default_url = "/desk"
    config.ServerApp.answer_yes = True  # so that one Ctrl-C stops it
    config.ContentsManager.files_handler_class = "jupyter_server.base.handlers.Template404"
    config.ContentsManager.files_handler_params = {}
    config.AsyncLargeFileManager.files_handler_params = {}
    DeskServer.launch_instance(list(jupyter_options), config=config)
