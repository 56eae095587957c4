"""Judges a CDNA main loop with llvm-mca: the cycles of its matrix instructions, as a share of the loop's.

    python3 -m tests.amd.loop_model gfx950 bf16 256x256x64 --layout mk_nk --set stages=2

llvm-mca follows one wave's issue and waits. It knows nothing of caches, LDS banks or other waves, so the share compares
loops and predicts no speed.
"""

import argparse
import re
import subprocess
import tempfile
from pathlib import Path

from codegen.kernel import LAYOUTS
from tests.amd import code_objects
from tests.amd.shipped import kernel

MCA = "llvm-mca-22"
TRIPS = 8


def total_cycles(loop, arch, trips):
    command = [MCA, "-mtriple=amdgcn", f"-mcpu={arch}", f"-iterations={trips}", "-all-views=false", "-summary-view"]
    report = subprocess.run(command, input="\n".join(loop), check=True, capture_output=True, text=True).stdout
    return int(re.search(r"Total Cycles: +(\d+)", report)[1])


def trip_cycles(loop, arch):
    """In the steady state: filling and draining the pipeline cancel."""
    return (total_cycles(loop, arch, 2 * TRIPS) - total_cycles(loop, arch, TRIPS)) / TRIPS


def matrix_share(loop, arch):
    return trip_cycles([text for text in loop if text.startswith("v_mfma")], arch) / trip_cycles(loop, arch)


def parse_value(text):
    numbers = tuple(map(int, text.split("x"))) if text[0].isdigit() else (text,)
    return numbers if len(numbers) > 1 else numbers[0]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("arch")
    parser.add_argument("dtype")
    parser.add_argument("tile", type=parse_value)
    parser.add_argument("--layout", action="append", choices=LAYOUTS, help="repeatable; by default all")
    parser.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a key of the YAML")
    parser.add_argument("--clang", default=code_objects.CLANG)
    parser.add_argument("--show", action="store_true", help="print the loop as well")
    given = parser.parse_args()
    options = {key: parse_value(value) for key, value in (each.split("=") for each in given.set)}
    for layout in given.layout or LAYOUTS:
        gemm = kernel(given.arch, given.dtype, layout, given.tile, **options)
        if faults := list(gemm.faults()):
            parser.error(f"{layout}: {faults[0]}")
        with tempfile.TemporaryDirectory() as folder:
            compiled = code_objects.compile_kernel(gemm, Path(folder), given.clang)
            loop = code_objects.main_loop_text(compiled.path)
        if given.show:
            print(*loop, sep="\n")
        used = compiled.remarks
        print(
            f"{compiled.path.stem}: {matrix_share(loop, given.arch):.1%} in {len(loop)} instructions;",
            f"{used['VGPRs']}+{used['AGPRs']} registers, {used['VGPRs Spill']} spilled",
        )


if __name__ == "__main__":
    main()
