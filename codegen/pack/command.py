"""The `build` command."""

import re
import tempfile
from argparse import Namespace
from pathlib import Path

from codegen import summary
from codegen.diagnostics import InputError, Report, counted, joined
from codegen.output import replace_file
from codegen.pack.compile import CCompiler, compile_pack
from codegen.pack.contents import Contents, choose, is_shipped
from codegen.pack.file import SUFFIX, pack_bytes
from codegen.toolchain.arches import Selection, select
from codegen.toolchain.compilers import Compilers, Preferences


def build(options: Namespace, report: Report) -> None:
    out: Path = options.out or Path(options.file.stem + SUFFIX)
    cc = CCompiler.from_environment()
    selection = select(options.arch, cc.machine)
    if not selection.arches:
        raise InputError(None, "--arch names no arch; use native, or a list such as avx2,gfx942")
    name = re.sub(r"[^\w.+-]", "_", out.stem, flags=re.ASCII)
    contents = choose(options.file, name, selection.arches, options.standalone, report)
    report.stop_on_errors()
    preferences = Preferences(
        cc.machine, cc.identity, options.hip_compiler, options.cuda_compiler, not options.no_gpu_code
    )
    with tempfile.TemporaryDirectory(prefix="tilewright-pack-") as folder:
        finder = Compilers(preferences, Path(folder, "compilers.json"))
        compilers = finder.for_arches(contents.expansion.arches, selection.found_gpus, report)
        report.stop_on_errors()
        contents = contents.only_for(compilers)
        if not contents.expansion.instances and not contents.ops:
            raise InputError(None, _why_empty(options.file, selection, contents))
        code = compile_pack(contents, cc, compilers, Path(folder))
    replace_file(out, pack_bytes(code, cc.machine, _arguments(options, selection)), contents.files)
    ops = (
        f"the element {'op' if len(contents.ops) == 1 else 'ops'} {joined(contents.ops, 'and')}" if contents.ops else ""
    )
    instances = f"instances for {summary.by_arch(contents.expansion)}" if contents.expansion.instances else ""
    print(f"wrote {out}: {'; '.join(filter(None, (instances, ops)))}")
    report.notes += summary.left_out(contents.expansion)


def _arguments(options: Namespace, selection: Selection) -> list[str]:
    """With the arches spelt out, so that they build the same pack on another machine."""
    file = [] if is_shipped(options.file) else [str(options.file.absolute())]
    return [*file, "--arch", ",".join(map(str, selection.arches)), *(["--standalone"] if options.standalone else [])]


def _why_empty(file: Path, selection: Selection, contents: Contents) -> str:
    cause = f"{file} adds no element op, and no instance for {joined(map(str, selection.arches))}"
    if unused := contents.expansion.unused_entries:
        return f"{cause}; choose the arches of its {counted(len(unused), 'entry', 'entries')} with --arch"
    return f"{cause}, that the library does not always have"
