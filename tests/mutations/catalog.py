"""The faults of faults/FAMILY.yaml, and how one is planted. docs/emulator.md has the notation."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import yaml

from tests.emulator import kernels

HERE = Path(__file__).resolve().parent
INSTANCES = HERE / "instances.yaml"
ARCHES = "gfx942,gfx950,gfx1030,sm_90a"
EDIT = re.compile(r"(.*?)(?:\[-(.*?)-\](?:\{\+(.*?)\+\})?|\{\+(.*?)\+\})(.*)", re.DOTALL)


class StaleError(Exception):
    """The kernels have changed, and a fault must follow them."""


@dataclass(frozen=True)
class Fault:
    family: str
    name: str
    instance: str  # a glob
    edit: str | None  # None leaves the instance as it is
    is_race: bool = False  # a GPU may well get the right result in spite of it
    guard: str | None = None  # an edit that is always made, so that no fault can hang a GPU

    def __str__(self) -> str:
        return f"{self.family}: {self.name}"

    def source(self, generated_dir: Path) -> kernels.Source:
        paths = list(generated_dir.glob(f"*/{self.instance}"))
        if len(paths) != 1:
            raise StaleError(f"{len(paths)} instances match {self.instance}")
        return kernels.Source(paths[0], paths[0].parent.name)


def load() -> Iterator[Fault]:
    for path in sorted((HERE / "faults").glob("*.yaml")):
        for group in yaml.safe_load(path.read_text()):
            for kind in ("faults", "races"):
                for name, edit in group.get(kind, {}).items():
                    yield Fault(path.stem, name, group["instance"], edit, kind == "races", group.get("guard"))


def as_regex(text: str) -> str:
    return ".*?".join(r"\s+".join(map(re.escape, re.split(r"\s+", part))) for part in text.split(" ... "))


def read_files(source: kernels.Source) -> dict[str, str]:
    """The source, and every header that it reaches."""
    files, pending = {source.path.name: source.text}, kernels.INCLUDE.findall(source.text)
    while pending:
        if (name := pending.pop()) not in files:
            files[name] = (source.include_dir / name).read_text()
            pending += kernels.INCLUDE.findall(files[name])
    return files


def mutate(files: dict[str, str], edit: str) -> dict[str, str]:
    if not (parts := EDIT.fullmatch(edit)):
        raise StaleError("its edit has neither [-old-] nor {+new+}")
    before, old, replacement, insertion, after = parts.groups("")
    pattern = re.compile(f"{as_regex(before)}({as_regex(old)}){as_regex(after)}", re.DOTALL)
    matches = [(name, match) for name, text in files.items() for match in pattern.finditer(text)]
    if len(matches) != 1:
        raise StaleError(f"its pattern matches in {len(matches)} places")
    name, match = matches[0]
    return {**files, name: files[name][: match.start(1)] + replacement + insertion + files[name][match.end(1) :]}


def plant(fault: Fault, generated_dir: Path, folder: Path) -> kernels.Source:
    """Copies the instance's files to the folder, with the fault in them."""
    original = fault.source(generated_dir)
    files = read_files(original)
    for edit in filter(None, (fault.edit, fault.guard)):
        files = mutate(files, edit)
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return kernels.Source(folder / original.path.name, original.arch, folder)
