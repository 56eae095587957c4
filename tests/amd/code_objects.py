"""Compiles AMD kernels, and reads code objects with LLVM's tools."""

import os
import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from codegen import paths
from codegen.instance import Instance
from codegen.render import render_source
from codegen.toolchain.compilers import Compilers, Preferences

CLANG, READELF, OBJDUMP = "clang-22", "llvm-readelf-22", "llvm-objdump-22"
CLANGS = ("clang-19", CLANG, "clang-23")
FILES_AT_ONCE = 200


def missing_tools():
    return [tool for tool in (CLANG, READELF, OBJDUMP) if not shutil.which(tool)]


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


@dataclass(frozen=True)
class Compiled:
    path: Path
    remarks: dict[str, int]  # the compiler's own account of its resources
    report: str


def compile_source(source, arch, flags=(), program=CLANG):
    """With the build's own flags. A clang that brings no linker, as conda-forge's does not, finds clang 22's."""
    code = source.with_suffix(".co")
    with mock.patch.dict(os.environ, PATH=f"{Path(shutil.which(CLANG)).resolve().parent}:{os.environ['PATH']}"):
        compiler = Compilers(Preferences("", hip_compiler=program), source.with_name("compilers.json")).for_arch(arch)
        command = [*compiler.command, *flags, "-Rpass-analysis=kernel-resource-usage", source, "-o", code]
        result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    remarks = re.findall(r"remark: +([A-Za-z ]+?)(?: \[[^]]*\])?: (\d+)", result.stderr)
    return Compiled(code, {name: int(value) for name, value in remarks}, result.stderr)


def compile_kernel(kernel, folder, program=CLANG):
    instance = Instance.of(kernel)
    (source := folder / instance.file_name).write_text(render_source(instance, {}).text)
    warnings = () if program == "hipcc" else ("-Wall", "-Werror")  # hipcc passes arguments that go unused
    return compile_source(source, kernel.spec.arch, [*kernel.flags, f"-I{paths.HEADERS}", *warnings], program)


def headers_and_notes(files):
    """The text of each file's ELF header and metadata."""
    texts = []
    for first in range(0, len(files), FILES_AT_ONCE):
        texts += output_of(READELF, "--file-header", "--notes", *files[first : first + FILES_AT_ONCE]).split(
            "ELF Header:"
        )[1:]
    return dict(zip(files, texts, strict=True))


def figures(text, key):
    return [int(value) for value in re.findall(rf"{re.escape(key)}: +(\d+)", text)]


def may_use_scratch(file):
    """A compiler can leave a stack frame that no instruction touches. The older arches reach theirs as a buffer."""
    access = "buffer_(load|store)" if re.search("_gfx(90|10)", file.name) else "scratch_"
    return bool(re.search(f"\t{access}", output_of(OBJDUMP, "-d", file)))


def main_loop_text(file):
    """The instructions of the shortest loop that both loads and multiplies."""
    lines = re.findall(
        r"^\t(\w.*?) *// ([0-9A-F]+):[^<\n]*(?:<.*\+0x(\w+)>)?", output_of(OBJDUMP, "-d", file), re.MULTILINE
    )
    start = int(lines[0][1], 16)
    index_at = {int(address, 16) - start: index for index, (_, address, _) in enumerate(lines)}
    loops = [
        [text for text, _, _ in lines[index_at[int(target, 16)] : index + 1]]
        for index, (_, _, target) in enumerate(lines)
        if target
    ]

    def has(loop, *prefixes):
        return any(text.startswith(prefixes) for text in loop)

    return min((loop for loop in loops if has(loop, "buffer_load") and has(loop, "v_mfma", "v_wmma")), key=len)


def main_loop(file):
    """Its mnemonics."""
    return Counter(text.split()[0] for text in main_loop_text(file))


def count(loop, *prefixes):
    return sum(times for mnemonic, times in loop.items() if mnemonic.startswith(prefixes))
