"""Writes a set of files all at once or not at all, leaving those that have not changed alone."""

import os
import shutil
import tempfile
from collections.abc import Collection
from pathlib import Path
from types import TracebackType
from typing import Self

_GENERATED_SUFFIXES = (".c", ".hip", ".cu")


class Output:
    """Changed files wait in a hidden folder until `commit`. Forked workers may call `write`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self._pending = Path(tempfile.mkdtemp(prefix=".pending-", dir=root))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: type[BaseException] | BaseException | TracebackType | None) -> None:
        shutil.rmtree(self._pending, ignore_errors=True)

    def write(self, folder: str, name: str, text: str) -> None:
        data = text.encode(errors="surrogateescape")
        if _contents(os.path.join(self.root, folder, name)) != data:
            with open(os.path.join(self._pending, f"{folder}@{name}"), "wb") as file:
                file.write(data)

    def commit(self) -> int:
        """Returns how many files changed."""
        changed = [pending.split("@") for pending in os.listdir(self._pending)]
        for folder in {folder for folder, _ in changed}:
            (self.root / folder).mkdir(exist_ok=True)
        for folder, name in changed:
            os.replace(os.path.join(self._pending, f"{folder}@{name}"), os.path.join(self.root, folder, name))
        return len(changed)

    def remove_stale(self, folder: str, current: Collection[str]) -> None:
        for name in os.listdir(self.root / folder):
            if name not in current and name.endswith(_GENERATED_SUFFIXES):
                (self.root / folder / name).unlink(missing_ok=True)


def _contents(path: str) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read()
    except FileNotFoundError:
        return None
