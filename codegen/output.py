"""Writes files whole or not at all, and never over a file of the user's."""

import os
import shutil
import tempfile
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import Self

from codegen.diagnostics import InputError

_MARK = b"Generated from codegen/"  # in the comment that each generated file starts with
_HEAD_BYTES = 512


class Output:
    """Changed files wait in a hidden folder until `commit`. Forked workers may call `write`."""

    def __init__(self, root: Path) -> None:
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self._pending = Path(tempfile.mkdtemp(prefix=".pending-", dir=root))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        shutil.rmtree(self._pending, ignore_errors=True)

    def write(self, folder: str, name: str, text: str, *, marked_by: str | None = None) -> None:
        """A file that cannot hold a comment is known as the generator's by its neighbour `marked_by`."""
        data, path = text.encode(errors="surrogateescape"), os.path.join(self.root, folder, name)
        if (old := _contents(path)) == data:
            return
        if old is not None and not is_generated(os.path.join(self.root, folder, marked_by or name)):
            raise InputError(None, f"{path} was not written by the generator; move it, or choose another folder")
        with open(os.path.join(self._pending, f"{folder}@{name}"), "wb") as file:
            file.write(data)

    def commit(self) -> None:
        changed = [pending.split("@") for pending in os.listdir(self._pending)]
        for folder in {folder for folder, _ in changed}:
            (self.root / folder).mkdir(exist_ok=True)
        for folder, name in changed:
            os.replace(os.path.join(self._pending, f"{folder}@{name}"), os.path.join(self.root, folder, name))

    def remove_stale(self, folder: str, current: Collection[str]) -> None:
        """A kernel's source starts with its own name, which a user's copy of one does not."""
        for name in set(os.listdir(self.root / folder)).difference(current):
            path = self.root / folder / name
            start = b"/* %s\n * %s" % (os.fsencode(path.stem), _MARK)
            if path.suffix in (".c", ".hip", ".cu") and path.is_file() and _contents(path, len(start)) == start:
                path.unlink(missing_ok=True)


def is_generated(path: str | Path) -> bool:
    return _MARK in b"".join((_contents(path, _HEAD_BYTES) or b"").splitlines()[:2])


def replace_file(path: Path, contents: str | bytes, inputs: Iterable[Path]) -> None:
    """A link is followed, and a pipe or a device is written through."""
    data = contents.encode() if isinstance(contents, str) else contents
    if path.exists() and not path.is_file():
        path.write_bytes(data)
        return
    if path.exists() and any(source.exists() and path.samefile(source) for source in inputs):
        raise InputError(None, f"{path} is also an input; write to another file")
    target = path.resolve()
    if not target.parent.is_dir():
        raise InputError(None, f"cannot write {path}: there is no folder {target.parent}")
    with tempfile.TemporaryDirectory(prefix=".pending-", dir=target.parent) as folder:
        with (draft := Path(folder, target.name)).open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)


def _contents(path: str | Path, most_bytes: int = -1) -> bytes | None:
    try:
        with open(path, "rb") as file:
            return file.read(most_bytes)
    except FileNotFoundError:
        return None
