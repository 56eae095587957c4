"""Compiles a pack's sources into one shared object, as cmake/Kernels.cmake does the library's."""

import os
import shlex
import shutil
import subprocess
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from codegen import abi, paths, tables
from codegen.diagnostics import InputError
from codegen.generate import TABLE, generate
from codegen.hardware.arch import Arch
from codegen.instance import Instance
from codegen.pack.contents import Contents
from codegen.render import render
from codegen.toolchain import resources
from codegen.toolchain.compilers import Compiler

_C_FLAGS = ("-O3", "-DNDEBUG", "-std=c11", "-D_GNU_SOURCE", "-fPIC", "-fvisibility=hidden", "-fopenmp-simd")
_REPORT_FLAGS = {"cuda": ("-Xptxas=-v",), "hip": ("-Rpass-analysis=kernel-resource-usage", "-fno-caret-diagnostics")}
_SHARED_OBJECT = "pack.so"
_LINES_SHOWN = 20


@dataclass(frozen=True)
class CCompiler:
    command: tuple[str, ...]
    machine: str  # the processor that it builds for
    identity: str

    @classmethod
    def from_environment(cls) -> "CCompiler":
        try:
            program = shlex.split(os.environ.get("CC") or "cc")
            flags = shlex.split(os.environ.get("CFLAGS", ""))
            target, version = (
                subprocess.check_output([*program, ask], text=True) for ask in ("-dumpmachine", "--version")
            )
        except (OSError, ValueError, subprocess.CalledProcessError) as error:
            cause = f"a pack needs a C compiler, for GPUs too; install gcc or clang, or name one in CC ({error})"
            raise InputError(None, cause) from None
        machine = target.split("-")[0].replace("powerpc", "ppc")  # as uname names it
        return cls((*program, *_C_FLAGS, *flags), machine, " ".join([version.split("\n")[0], *flags]))


@dataclass(frozen=True)
class _Step:
    command: Sequence[str]
    output: str
    report: str = ""  # where to keep what the compiler says

    def run(self, folder: Path) -> None:
        program, *arguments = self.command
        command = [os.path.abspath(shutil.which(program) or program), *arguments, "-o", self.output]
        result = subprocess.run(command, cwd=folder, capture_output=True, text=True, errors="replace", check=False)
        if result.returncode != 0:
            said = "".join(f"\n    {line}" for line in result.stderr.splitlines()[:_LINES_SHOWN])
            raise InputError(None, f"{program} could not build {Path(self.output).stem}:{said}")
        if self.report:
            (folder / self.report).write_text(result.stderr, encoding="utf-8")


def compile_pack(contents: Contents, cc: CCompiler, compilers: Mapping[Arch, Compiler], folder: Path) -> bytes:
    """Works in `folder`. A GPU arch whose compiler has no command gets no code, as for the emulator."""
    _write_sources(contents, folder)
    instances = sorted(contents.expansion.instances, key=lambda instance: -instance.kernel.compile_seconds)
    with_code = [arch for arch in contents.expansion.arches if arch.backend != "cpu" and compilers[arch].command]
    steps = [step for instance in instances for step in _kernel_steps(instance, cc, compilers)]
    steps += [_c_step(cc, source) for source in ("index.c", "pack.c")]
    _run_all(steps, folder)
    for arch in with_code:
        resources.record(folder / arch.name)
    table_steps = [_table_step(arch, cc, compilers[arch], arch in with_code) for arch in contents.expansion.arches]
    _run_all(table_steps, folder)
    objects = [step.output for step in (*steps, *table_steps) if not step.report]
    _Step([*cc.command, "-shared", "-s", "-Wl,-z,defs", *objects, "-lm"], _SHARED_OBJECT).run(folder)
    return (folder / _SHARED_OBJECT).read_bytes()


def _write_sources(contents: Contents, folder: Path) -> None:
    arches = contents.expansion.arches
    supplements = {arch.name for arch in arches} - contents.standalone
    kernels = [
        each
        for group in generate(contents.expansion, contents.kernel_ops, folder, supplements).values()
        for each in group
    ]
    used = {symbol for kernel in kernels for symbol in kernel.symbols}
    sources = (folder / kernel.instance.kernel.spec.arch.name / kernel.instance.file_name for kernel in kernels)
    defined = {name for source in sources for name in abi.defined_names(source.read_text(encoding="utf-8"))}
    exports = sorted(symbol for symbol in used if symbol.name in defined)
    links = render("pack.c.j2", folders=abi.family_folders(), exports=exports, imports=sorted(used.difference(exports)))
    (folder / "pack.c").write_text(links, encoding="utf-8")
    (folder / "index.c").write_text(tables.index(arches, contents.ops), encoding="utf-8")


def _c_step(cc: CCompiler, source: str, *flags: str) -> _Step:
    return _Step([*cc.command, *flags, f"-I{paths.HEADERS}", "-c", source], f"{source.removesuffix('.c')}.o")


def _kernel_steps(instance: Instance, cc: CCompiler, compilers: Mapping[Arch, Compiler]) -> Iterator[_Step]:
    arch = instance.kernel.spec.arch
    source, stem = f"{arch}/{instance.file_name}", f"{arch}/{instance.name}"
    command = [*compilers[arch].command, *instance.kernel.flags]
    if arch.backend == "cpu":
        yield _c_step(cc, source, *command)
    elif compilers[arch].command:
        command += [*_REPORT_FLAGS[arch.backend], f"-I{paths.HEADERS}", source]
        yield _Step(command, stem + tables.CODE_SUFFIX, stem + resources.REPORT_SUFFIX)


def _table_step(arch: Arch, cc: CCompiler, compiler: Compiler, has_code: bool) -> _Step:
    """The assembler must see the .incbin lines, so there is no link-time optimisation."""
    code = ("-Xassembler", f"-I{arch}") if has_code else ("-DTWK_WITHOUT_CODE",)
    return _c_step(cc, f"{arch}/{TABLE}", f"-DTWK_COMPILER_HASH={compiler.hash}ULL", "-fno-lto", *code)


def _run_all(steps: Sequence[_Step], folder: Path) -> None:
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        for _ in pool.map(lambda step: step.run(folder), steps):  # the first failure cancels those not started
            pass
