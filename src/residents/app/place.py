"""Where a repository is, and where its state is kept. Quick to import, for the commands that only read."""

import os
import re
from pathlib import Path

from platformdirs import user_data_path

from residents.domain.errors import SetupError
from residents.episode.objects import digest_of
from residents.workspace.tree import Tree

_MOVE_HOME = "Set RESIDENTS_HOME to a writable folder outside the project."


def home_folder() -> Path:
    return Path(os.environ.get("RESIDENTS_HOME") or user_data_path("residents")).expanduser().resolve()


class Place:
    def __init__(self, root: Path) -> None:
        self.tree = Tree(root.expanduser())
        self.home = home_folder()
        if self.home.is_relative_to(self.tree.root):
            cause = f"Residents would keep its state in {self.home}, inside the project {self.tree.root}."
            raise SetupError(cause, "Name your project with --repo, or set RESIDENTS_HOME to a folder outside it.")
        name = re.sub(r"\W+", "-", self.tree.root.name, flags=re.ASCII)[:40]
        self.folder = self.home / "projects" / f"{name}-{digest_of(os.fsencode(self.tree.root))[:12]}"
        self.index_file = self.folder / "index.sqlite"
        self.baseline_file = self.folder / "baseline.json"
        self.chat_model_file = self.folder / "chat-model.json"  # what the user chose on the first start
        try:
            self.folder.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.folder.mkdir(mode=0o700, exist_ok=True)
        except OSError as error:
            raise SetupError(f"Cannot keep state in {self.home}: {error.strerror}.", _MOVE_HOME) from error
