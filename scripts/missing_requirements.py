"""Prints the requirements in pyproject.toml that this Python lacks. The arguments name the extras to include."""

import re
import sys
import tomllib
from importlib import metadata
from pathlib import Path


def is_installed(requirement: str) -> bool:
    try:
        version = metadata.version(re.split("[<>=]", requirement)[0])
    except metadata.PackageNotFoundError:
        return False
    return requirement.partition("==")[2] in ("", version)


project = tomllib.loads((Path(__file__).parent.parent / "pyproject.toml").read_text(encoding="utf-8"))["project"]
extras = [requirement for extra in sys.argv[1:] for requirement in project["optional-dependencies"][extra]]
print(*(requirement for requirement in (*project["dependencies"], *extras) if not is_installed(requirement)))
