"""Runs a program with the mma.sync and FMA kernels of a build in the emulator, behind a double of the CUDA driver.

python3 -m tests.mma_sync.simulator BUILD PROGRAM...
"""

import re
import subprocess
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from tests.emulator import kernels, machine, toolchain

HERE = Path(__file__).resolve().parent
MMA = re.compile(r'asm volatile\("(mma\.sync\S+) [^:]*:([^:]*):([^;]*)\);')
OPERAND = re.compile(r'"\+?\w"\((.*?\])\)')


def _mma_call(statement: re.Match[str]) -> str:
    sums = ", ".join(f"&{operand}" for operand in OPERAND.findall(statement[2]))
    call = f'mma("{statement[1]}", {{{sums}}}, {", ".join(OPERAND.findall(statement[3]))});'
    return call + "\n" * statement[0].count("\n")


def _compile(arguments: Sequence[str], inputs: Sequence[str], name: str, cache_dir: Path, source: str | None) -> Path:
    own = [path.read_text() for path in sorted(HERE.rglob("*.[ch]"))]
    output = cache_dir / f"mma_sync-{toolchain.digest([*arguments, *inputs, *own])}" / name
    if not output.exists():
        toolchain.link_library(output, arguments, source)
    return output


def _compile_kernel(source: kernels.Source, cache_dir: Path) -> Path:
    text = f'#line 1 "{source.path}"\n' + MMA.sub(_mma_call, source.text)
    prelude = toolchain.HERE / "device" / "prelude.h"
    arguments = [*kernels.FLAGS, f"-I{HERE}", f"-I{source.include_dir}", "-include", str(prelude), "-"]
    return _compile(arguments, [text, source.digest], "kernel.so", cache_dir, text)


def _compile_driver(cache_dir: Path) -> Path:
    includes = [f"-I{toolchain.ROOT / folder}" for folder in ("include", "src", "codegen/families")]
    arguments = ["-O2", "-D_GNU_SOURCE", "-Wl,-soname,libcuda.so.1", *includes, *map(str, sorted(HERE.glob("*.c")))]
    inputs = [kernels.header_digest("mma_sync/args.h"), *toolchain.read_folders("runtime")]
    return _compile(arguments, inputs, "libcuda.so.1", cache_dir, None)


def can_run(source: kernels.Source) -> bool:
    return "twk_mma_sync_args" in source.text


@contextmanager
def simulate(build: machine.Build, sources: Iterable[kernels.Source]) -> Iterator[dict[str, str]]:
    """Yields the environment of a machine whose cuda:0 has these kernels."""
    with machine.emulate_build("", build) as environment:
        for source in sources:
            link = Path(environment["TW_EMULATOR_KERNELS"]) / f"{source.path.stem}.so"
            link.symlink_to(_compile_kernel(source, build.cache_dir))
        yield machine.preload(environment, [_compile_driver(build.cache_dir)])


def run(build: machine.Build, program: Sequence[str]) -> int:
    sources = (kernels.Source(path, "sm_90a") for path in (build.generated_dir / "sm_90a").glob("contraction_*.cu"))
    with simulate(build, filter(can_run, sources)) as environment:
        return subprocess.run(program, cwd=toolchain.ROOT, env=environment).returncode


if __name__ == "__main__":
    sys.exit(run(machine.Build(Path(sys.argv[1])), sys.argv[2:]))
