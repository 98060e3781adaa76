"""Two guards on nbgrader's exchange."""

import shutil
from pathlib import Path

from nbgrader.exchange.default import ExchangeCollect, ExchangeReleaseAssignment
from nbgrader.utils import ignore_patterns

from residgrade.course.secret import SAMPLE, seal, seal_of
from residgrade.notebooks import read_notebook


class Collect(ExchangeCollect):  # type: ignore[misc]
    """nbgrader copies what a link points to, with the instructor's rights. This keeps the link."""

    def do_copy(self, src: str, dest: str, log: object = None) -> None:
        source, rules = Path(src), self.coursedir
        if source.is_symlink() or self.get_size(src) > 1000 * rules.max_dir_size:
            self.log.warning("%s is a link, or too large. It stays in the exchange.", source.name)
            Path(dest).mkdir()  # so that it is listed as held, and not as missing
        elif any(path.is_symlink() for path in source.rglob("*")):
            ignore = ignore_patterns(rules.ignore, rules.include, rules.max_file_size)
            shutil.copytree(src, dest, symlinks=True, ignore=ignore)
        else:
            super().do_copy(src, dest, log)


class ReleaseAssignment(ExchangeReleaseAssignment):  # type: ignore[misc]
    def init_src(self) -> None:
        super().init_src()
        for path in Path(self.src_path).glob("*.ipynb"):
            if seal_of(read_notebook(path)["metadata"]) == seal(SAMPLE):
                self.fail(
                    f"{path.name} is a sample, whose answers anyone can work out. Run `residgrade "
                    f"release {self.coursedir.assignment_id}` to draw your class's own cases."
                )
