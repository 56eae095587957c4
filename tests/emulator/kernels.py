"""Host builds of HIP sources. Starting the compiler and parsing the headers cost more than a kernel does, so sources
that open alike are compiled together."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from tests.emulator import toolchain

INCLUDE_DIR = toolchain.ROOT / "codegen" / "families"
INCLUDE = re.compile(r'^[ \t]*#[ \t]*include "([^"]+)".*\n', re.MULTILINE)
DEFINE = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)", re.MULTILINE)
COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)

UNDEFINED_BEHAVIOUR = "alignment,array-bounds,float-cast-overflow,integer-divide-by-zero,shift,signed-integer-overflow"
EVERY_ACCESS_THROUGH_THE_RUNTIME = (
    "-asan-instrumentation-with-call-threshold=0",
    "-asan-memory-access-callback-prefix=twe_on_",
    "-asan-opt-globals=0",
    "-asan-opt-same-temp=0",
)
FLAGS = (
    *("-x", "c++", "-std=c++17", "-O0", "-gline-tables-only", "-w", "-fno-exceptions", "-flax-vector-conversions=all"),
    *("-fno-math-errno", "-fno-plt", "-nostdlib++", "-Wl,-Bsymbolic"),
    *(f"-fsanitize=address,{UNDEFINED_BEHAVIOUR}", "-fno-sanitize-link-runtime"),
    *("-fsanitize-address-use-after-return=never", "-fno-sanitize-address-use-after-scope"),
    *(word for option in EVERY_ACCESS_THROUGH_THE_RUNTIME for word in ("-mllvm", option)),
    *("-DTWK_EMULATOR", "-D__AMDGCN__", "-D__HIP_DEVICE_COMPILE__"),
)


@cache
def header_digest(name: str, include_dir: Path = INCLUDE_DIR) -> str:
    text = (include_dir / name).read_text()
    included = INCLUDE.findall(COMMENT.sub("", text))
    return toolchain.digest([text, *(header_digest(inner, include_dir) for inner in included)])


@cache
def prelude_digest() -> str:
    return toolchain.digest([*FLAGS, *toolchain.read_folders("device")])


@dataclass(frozen=True)
class Source:
    path: Path
    arch: str
    include_dir: Path = INCLUDE_DIR

    @cached_property
    def text(self) -> str:
        return self.path.read_text()

    @cached_property
    def body_start(self) -> int:
        return max((match.end() for match in INCLUDE.finditer(self.text)), default=0)

    @cached_property
    def opening(self) -> str:
        """Its text up to the last #include."""
        return COMMENT.sub("", self.text[: self.body_start]).strip()

    @cached_property
    def digest(self) -> str:
        headers = (header_digest(name, self.include_dir) for name in INCLUDE.findall(self.text))
        return toolchain.digest([self.arch, self.text, prelude_digest(), *headers])

    def library(self, cache_dir: Path) -> Path:
        return cache_dir / "kernels" / f"{self.digest}.so"

    def enclosed_body(self) -> str:
        """The rest of its text, with its names and macros kept from the sources that follow."""
        body = self.text[self.body_start :]
        line = self.text.count("\n", 0, self.body_start) + 1
        undefine = "".join(f"#undef {name}\n" for name in DEFINE.findall(body))
        return f'namespace source_{self.digest} {{\n#line {line} "{self.path}"\n{body}\n}}\n{undefine}'


def compile_together(sources: Sequence[Source], cache_dir: Path) -> None:
    first = sources[0]
    text = "\n".join([first.opening, *(source.enclosed_body() for source in sources)])
    prelude = toolchain.HERE / "device" / "prelude.h"
    arguments = [*FLAGS, f"-D__{first.arch}__", f"-I{first.include_dir}", "-include", str(prelude), "-"]
    toolchain.link_library(first.library(cache_dir), arguments, text)
    for source in sources[1:]:
        if not source.library(cache_dir).exists():
            os.link(first.library(cache_dir), source.library(cache_dir))


def compile_missing(sources: Iterable[Source], cache_dir: Path) -> None:
    groups = defaultdict(list)
    for source in sources:
        if not source.library(cache_dir).exists():
            groups[source.arch, source.include_dir, source.opening].append(source)
    for group in groups.values():
        compile_together(group, cache_dir)


def find_source(generated_dir: Path, arch: str, entry_point: str) -> Source:
    """An entry point is named after its source, perhaps with a suffix."""
    for length in range(len(entry_point), 0, -1):
        path = generated_dir / arch / f"{entry_point[:length]}.hip"
        if path.exists():
            return Source(path, arch)
    raise toolchain.CompileError(f"no source in {generated_dir / arch} defines {entry_point}")


def provide(entry_point: str, source: Source, cache_dir: Path, folder: Path) -> None:
    """Puts the host build where the HIP double looks for it."""
    compile_missing([source], cache_dir)
    link = folder / f"{entry_point}.so"
    link.unlink(missing_ok=True)
    link.symlink_to(source.library(cache_dir))
