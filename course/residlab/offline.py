"""A copy of the lessons as web pages that need no kernel, no scripts and no network."""

import os
import re
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import jinja2
import nbformat
import zmq
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import AsyncKernelManager
from nbclient import NotebookClient
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import MarkdownWithMath
from nbformat import NotebookNode
from pygments.formatters import HtmlFormatter

from residlab.cores import usable_cores
from residlab.errors import InputError
from residlab.explore.display import WIDGET
from residlab.locations import LESSONS
from residlab.terminal import Progress
from residlab.typeset import MathRenderer

_OURS = b'<meta name="generator" content="residlab">'
_CELL_SECONDS = 300
_MOST_KERNELS = 4  # at once; each takes some 300 MB
_KERNEL_OPTIONS = [
    "--HistoryManager.enabled=False",
    # At Python's own threshold, collecting garbage takes a tenth of the time.
    "--IPKernelApp.exec_lines=__import__('gc').set_threshold(100_000)",
]


def write_offline_copy(destination: Path, progress: Progress | None = None) -> Path:
    """Run every lesson, write its page into ``destination``, and return the contents page."""
    lessons = sorted(LESSONS.glob("*.ipynb"))
    index = destination / "index.html"
    pages = [destination / f"{lesson.stem}.html" for lesson in lessons]
    for page in (index, *pages):
        if page.exists() and _OURS not in page.read_bytes():
            raise InputError(f"{page} exists, and residlab did not write it. Use another folder.")
    destination.mkdir(parents=True, exist_ok=True)
    contents = [
        {"link": page.name, **_summary(nbformat.read(lesson, 4))}
        for lesson, page in zip(lessons, pages, strict=True)
    ]
    places, written = list(enumerate(lessons)), []
    waiting = reversed(places)  # shared by the kernels. The last lessons take longest.

    def write_pages() -> None:
        with lesson_kernel(RESIDLAB_STATIC="1") as run:
            for position, lesson in waiting:
                page = _page(contents, position, render_lesson(run(lesson)))
                pages[position].write_text(page, encoding="utf-8")
                written.append(lesson)
                if progress:
                    progress(len(written), len(lessons))

    kernels = min(usable_cores(), _MOST_KERNELS, len(lessons))
    with ThreadPoolExecutor(kernels) as pool:
        try:
            for worker in as_completed([pool.submit(write_pages) for _ in range(kernels)]):
                worker.result()
        finally:
            places.clear()  # after an error or Ctrl-C, start no further lesson
    index.write_text(_page(contents), encoding="utf-8")
    return index


@contextmanager
def lesson_kernel(**variables: str) -> Iterator[Callable[[Path], NotebookNode]]:
    """A function that executes lessons, in an empty folder, with these environment variables.

    The lessons share a kernel, whose imports take longer than most of them, but no names.
    """
    # With no kernel folders to search, "python3" is this interpreter and not the user's own.
    manager = AsyncKernelManager(kernel_spec_manager=KernelSpecManager(kernel_dirs=[]))
    if zmq.has("curve"):
        manager.transport_encryption = "auto"  # or each kernel prints a warning
    client = NotebookClient(
        nbformat.v4.new_notebook(),
        manager,
        timeout=_CELL_SECONDS,
        shutdown_kernel="immediate",
        extra_arguments=_KERNEL_OPTIONS,
    )

    def run(path: Path) -> NotebookNode:
        notebook: NotebookNode = nbformat.read(path, 4)
        notebook.cells.append(nbformat.v4.new_code_cell("%reset -f"))
        client.nb = notebook
        client.execute()
        notebook.cells.pop()
        return notebook

    # Kernels side by side are slowed, not helped, by a pool of threads in each.
    environment = {"OPENBLAS_NUM_THREADS": "1", **os.environ, **variables}
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder,
        client.setup_kernel(cwd=folder, env=environment, cleanup_kc=True),
    ):
        yield run


def render_lesson(notebook: NotebookNode) -> str:
    """The cells of an executed notebook as HTML, with MathML for their mathematics."""
    notebook.metadata.pop("widgets", None)
    for cell in notebook.cells:
        if cell.cell_type == "code":
            # What comes on stderr is about this machine, such as Matplotlib's note on its fonts.
            cell.outputs = [output for output in cell.outputs if output.get("name") != "stderr"]
            for output in cell.outputs:
                _make_still(output.get("data", {}))
    return _exporter().from_notebook_node(notebook)[0]


@cache
def _exporter() -> HTMLExporter:
    return HTMLExporter(
        template_name="basic",
        exclude_input_prompt=True,
        exclude_output_prompt=True,
        filters={"markdown2html": _markdown},
    )


def _make_still(data: dict[str, Any]) -> None:
    if data.pop(WIDGET, None) and set(data) <= {"text/plain"}:
        data["text/markdown"] = "*This part is interactive. Open the lesson in JupyterLab for it.*"
    if latex := data.pop("text/latex", None):
        data.setdefault("text/markdown", latex)


class _Renderer(MathRenderer):
    def link(self, text: str, url: str, title: str | None = None) -> str:
        return super().link(text, re.sub(r"^([\w-]+)\.ipynb", r"\1.html", url), title)


def _markdown(source: str) -> str:
    return MarkdownWithMath(_Renderer(escape=False)).render(source)


def _summary(notebook: NotebookNode) -> dict[str, str]:
    """A lesson opens with its title, then a paragraph that says what it is about."""
    title, opening, *_ = notebook.cells[0].source.split("\n\n")
    return {"title": title.removeprefix("# "), "opening": _markdown(opening)}


def _page(contents: list[dict[str, str]], position: int | None = None, body: str = "") -> str:
    source = Path(__file__).with_name("offline.html.j2").read_text(encoding="utf-8")
    light, dark = (
        HtmlFormatter(style=name).get_style_defs(".highlight") for name in ("xcode", "github-dark")
    )
    template: jinja2.Template = jinja2.Template(source, autoescape=True)
    return template.render(
        contents=contents, position=position, body=body, light_code=light, dark_code=dark
    )
