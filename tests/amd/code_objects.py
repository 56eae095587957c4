"""Compiles AMD kernels, and reads code objects with LLVM's tools."""

import re
import shutil
import subprocess
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from codegen import paths
from codegen.instance import Instance
from codegen.render import render_source
from codegen.toolchain.compilers import HIP_FLAGS

CLANG, READELF, OBJDUMP = "clang-22", "llvm-readelf-22", "llvm-objdump-22"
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


def compile_kernel(kernel, folder):
    instance = Instance.of(kernel)
    source, code = folder / instance.file_name, folder / f"{instance.name}.co"
    source.write_text(render_source(instance, {}).text)
    command = [CLANG, f"--offload-arch={kernel.spec.arch}", *HIP_FLAGS, *kernel.flags, f"-I{paths.HEADERS}"]
    command += ["-Wall", "-Werror", "-Rpass-analysis=kernel-resource-usage", source, "-o", code]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    remarks = re.findall(r"remark: +([A-Za-z ]+?)(?: \[[^]]*\])?: (\d+)", result.stderr)
    return Compiled(code, {name: int(value) for name, value in remarks}, result.stderr)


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


def main_loop(file):
    """The mnemonics in the shortest loop that both loads and multiplies."""
    lines = re.findall(
        r"^\t(\w+).*// ([0-9A-F]+):[^<\n]*(?:<.*\+0x(\w+)>)?", output_of(OBJDUMP, "-d", file), re.MULTILINE
    )
    start = int(lines[0][1], 16)
    index_at = {int(address, 16) - start: index for index, (_, address, _) in enumerate(lines)}
    loops = [
        Counter(mnemonic for mnemonic, _, _ in lines[index_at[int(target, 16)] : index + 1])
        for index, (_, _, target) in enumerate(lines)
        if target
    ]
    return min(
        (loop for loop in loops if count(loop, "buffer_load") and count(loop, "v_mfma", "v_wmma")), key=Counter.total
    )


def count(loop, *prefixes):
    return sum(times for mnemonic, times in loop.items() if mnemonic.startswith(prefixes))
