"""From the value of TW_ARCHS to arches."""

import os
import re
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from codegen.diagnostics import InputError, joined, unknown
from codegen.hardware import ARCHES, amd, cpu, nvidia
from codegen.hardware.arch import Arch
from codegen.load.keys import arch_names
from codegen.toolchain.rocm import rocm_programs


@dataclass
class Selection:
    arches: list[Arch]
    found_gpus: set[str] = field(default_factory=set)  # those of `arches` that only `native` asked for
    notes: list[str] = field(default_factory=list)


def select(text: str, machine: str | None) -> Selection:
    """Groups leave out the CPU arches that are not for `machine`, unless it is None."""
    asked, found, notes = set[str](), set[str](), list[str]()
    for word in filter(None, re.split(r"[\s,;]+", text)):
        name = word.lower().partition(":")[0]  # ROCm's tools print gfx90a:sramecc+:xnack-
        if name == "native":
            asked |= set(native_cpus(machine))
            found |= set(_native_gpus(notes))
        elif name in ARCHES:
            asked.add(name)
        elif name in arch_names():
            asked |= {member for member in arch_names()[name] if _is_implied(ARCHES[member], name, machine)}
        else:
            raise InputError(None, unknown("arch", word, ["native", *arch_names()]))
    return Selection([arch for name, arch in ARCHES.items() if name in asked | found], found - asked, notes)


def _is_implied(arch: Arch, group: str, machine: str | None) -> bool:
    if isinstance(arch, cpu.CpuArch):
        return machine is None or arch.machine in (None, machine)
    if "cdna5" in arch.groups:  # it needs a newer compiler and deeper tiles than the rest
        return group == "cdna5"
    return group != "all" or not isinstance(arch, amd.AmdArch) or arch.in_all


def native_cpus(machine: str | None, cpuinfo: Path = Path("/proc/cpuinfo")) -> Iterator[str]:
    is_cross = machine not in (None, os.uname().machine)
    flags = set() if is_cross else set(_read(cpuinfo).split())
    for arch in cpu.ARCHES:
        if arch.machine in (None, machine or os.uname().machine) and flags.issuperset(arch.cpuinfo_flags):
            yield arch.name


def _native_gpus(notes: list[str]) -> Iterator[str]:
    gpus = sorted({*amd_gpus(), *nvidia_gpus()})
    found = f"this CPU and {joined(gpus, 'and')}" if gpus else "this CPU and no GPU"
    notes.append(f"TW_ARCHS=native found {found}; for more, use -DTW_ARCHS=all or a list such as native,gfx942")
    for name in gpus:
        if name in ARCHES:
            yield name
        else:
            notes.append(f"{name} is left out, since Tilewright has no kernels for it")


def amd_gpus(nodes: Path = Path("/sys/class/kfd/kfd/topology/nodes")) -> Iterator[str]:
    """As the runtime will see them. WSL2 has no such files, so there the runtime is asked."""
    if not nodes.is_dir():
        yield from _rocminfo_gpus()
    for properties in nodes.glob("*/properties"):
        if match := re.search(r"^gfx_target_version ([1-9]\d*)$", _read(properties), re.MULTILINE):
            version = int(match[1])
            major, minor, step = _override(properties.parent.name) or (
                version // 10000,
                version // 100 % 100,
                version % 100,
            )
            yield f"gfx{major}{minor:x}{step:x}"


def _override(node: str) -> tuple[int, ...]:
    for variable in (f"HSA_OVERRIDE_GFX_VERSION_{node}", "HSA_OVERRIDE_GFX_VERSION"):
        if text := os.environ.get(variable):
            if not re.fullmatch(r"\d+\.\d+\.\d+", text):
                raise InputError(None, f"{variable} is {text!r}, but the runtime needs three numbers, such as 11.0.0")
            return tuple(map(int, text.split(".")))
    return ()


def _rocminfo_gpus() -> list[str]:
    if not (program := next(iter(rocm_programs("rocminfo")), None)):
        return []
    listing = subprocess.run([program], capture_output=True, text=True, errors="replace", check=False).stdout
    return re.findall(r"^ +Name: +(gfx\w+) *$", listing, re.MULTILINE)


def nvidia_gpus() -> Iterator[str]:
    if not shutil.which("nvidia-smi"):
        return
    command = ["nvidia-smi", "--query-gpu=compute_cap", "--format=csv,noheader"]
    listing = subprocess.run(command, capture_output=True, text=True, check=False).stdout
    for major, minor in re.findall(r"^(\d+)\.(\d)$", listing, re.MULTILINE):
        capability = int(major + minor)
        # An arch whose name ends in "a" runs on that chip alone, and the others on every later one too.
        fitting = [
            arch
            for arch in nvidia.ARCHES
            if arch.capability == capability or (arch.capability < capability and not arch.name.endswith("a"))
        ]
        yield max(fitting, key=lambda arch: arch.capability).name if fitting else f"sm_{capability}"


def _read(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8", errors="replace")
    except OSError:
        return ""
