"""Records what an arch's compiled kernels use, from their compiler's reports, and warns of those that spill.

The build runs it once for each GPU arch: python3 -m codegen.toolchain.resources FOLDER
"""

import re
import sys
from pathlib import Path
from typing import NamedTuple

REPORT_SUFFIX = ".report"
HEADER = "resources.h"
_REGISTER_BYTES = 4


class Resources(NamedTuple):
    """The fields of twi_resources, each the worst of an instance's kernels. A figure that is not known is -1."""

    vector_registers: int = -1
    accumulator_registers: int = -1
    scalar_registers: int = -1
    shared_bytes: int = -1
    scratch_bytes: int = -1
    spills: int = -1
    occupancy: int = -1


def _figures(pattern: str, report: str) -> list[int]:
    return [int(number) for number in re.findall(pattern, report)]


def _from_clang(report: str) -> Resources:
    """From -Rpass-analysis=kernel-resource-usage."""

    def figures(name: str) -> list[int]:
        return _figures(rf"remark: +{name}(?: \[[^]]*\])?: (\d+)", report)

    return Resources(
        vector_registers=max(figures("VGPRs"), default=-1),
        accumulator_registers=max(figures("AGPRs"), default=0),
        scalar_registers=max(figures("(?:Total)?SGPRs"), default=-1),
        shared_bytes=max(figures("LDS Size"), default=-1),
        scratch_bytes=max(figures("ScratchSize"), default=-1),
        spills=max(figures("VGPRs Spill"), default=-1),
        occupancy=min(figures("Occupancy"), default=-1),
    )


def _from_ptxas(report: str) -> Resources:
    """From -v. It does not know the shared memory that a launch asks for."""
    return Resources(
        vector_registers=max(_figures(r"Used (\d+) registers", report), default=-1),
        scratch_bytes=max(_figures(r"(\d+) bytes stack frame", report), default=-1),
        spills=max((stored // _REGISTER_BYTES for stored in _figures(r"(\d+) bytes spill stores", report)), default=-1),
    )


def read_report(report: str) -> Resources:
    return _from_clang(report) if "kernel-resource-usage" in report else _from_ptxas(report)


def _spill_warning(name: str, used: Resources) -> str:
    registers = used.vector_registers + max(used.accumulator_registers, 0)
    return (
        f"warning: {name} spills {used.spills} registers beyond the {registers} that it has, and takes "
        f"{used.scratch_bytes} bytes of scratch memory a thread; a smaller tile may be faster"
    )


def record(folder: Path) -> None:
    """Warns of the kernels that were just compiled, so that a new tile is not lost among the known ones."""
    last_time = (folder / HEADER).stat().st_mtime_ns if (folder / HEADER).exists() else 0
    lines = ["/* Generated from the compiler's reports, by codegen/toolchain/resources.py. */\n"]
    for path in sorted(folder.glob(f"*{REPORT_SUFFIX}")):
        used = read_report(path.read_text(encoding="utf-8", errors="replace"))
        lines.append(f"#define {path.stem}_resources {{{', '.join(map(str, used))}}}\n")
        if used.spills > 0 and path.stat().st_mtime_ns >= last_time:
            print(_spill_warning(path.stem, used), file=sys.stderr)
    (folder / HEADER).write_text("".join(lines), encoding="utf-8")


if __name__ == "__main__":
    record(Path(sys.argv[1]))
