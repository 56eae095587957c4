from dataclasses import dataclass
from functools import cache
from textwrap import dedent

import pytest

from codegen.cli import main
from codegen.expand import general_instances
from codegen.hardware import ARCHES


@cache
def general_names():
    return {instance.name for instance in general_instances(ARCHES.values())}


@dataclass
class Result:
    status: int
    out: str
    err: str

    @property
    def names(self):
        """The instances that `list` printed, apart from the general ones."""
        assert self.status == 0, self.err
        return [name for name in self.out.split() if name not in general_names()]

    @property
    def errors(self):
        assert self.status == 1
        return [line for line in self.err.splitlines() if ": error: " in line]


@pytest.fixture
def codegen(tmp_path, monkeypatch, capsys):
    """Runs a command of the generator in an empty folder, on `yaml` written to my.yaml."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("TW_INSTANCES", raising=False)

    def run(command, yaml=None):
        if yaml is not None:
            (tmp_path / "my.yaml").write_bytes(yaml if isinstance(yaml, bytes) else dedent(yaml).encode())
        name, *arguments = command.split()
        status = main([name, *([] if yaml is None else ["my.yaml"]), *arguments])
        return Result(status, *capsys.readouterr())

    return run


@pytest.fixture
def entry():
    """A file of one entry, on line 2, that works unless its keys are changed."""

    def text(**changes):
        keys = {
            "op": "contraction",
            "arch": "gfx90a",
            "dtype": "f16",
            "tile": "256x128x32",
            "layout": "mk_nk",
        } | changes
        return "instances:\n  - {" + ", ".join(f"{key}: {value}" for key, value in keys.items() if value) + "}\n"

    return text
