"""Writing a project's first settings file."""

import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from residents.app.project import Project
from residents.app.setup.setting_sources import FILE_NAME, trust
from residents.domain.errors import SetupError


def settings_path(project: Project) -> Path:
    path = project.tree.root / FILE_NAME
    if path.exists() or path.is_symlink():
        raise SetupError(f"{path} exists already, and was left as it is.", "Edit it, or run `residents doctor`.")
    return path


def write_settings(project: Project, values: Mapping[str, Any]) -> Path:
    """The user chose these, so the file is trusted."""
    path = settings_path(project)
    lines = [f"{name} = {json.dumps(value, ensure_ascii=False)}\n" for name, value in values.items() if value]
    with path.open("x", encoding="utf-8") as file:
        file.writelines(lines or ['# check = ["make test"]\n'])
    trust(project)
    return path
