"""What goes into a pack: what its YAML adds to the shipped one, and the general instances that this takes."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from codegen import paths
from codegen.diagnostics import Report
from codegen.expand import Expansion, expand
from codegen.hardware.arch import Arch
from codegen.instance import Instance
from codegen.load import Catalog, load
from codegen.load.element_ops import ElementOp
from codegen.render import short_hash


@dataclass(frozen=True)
class Contents:
    files: tuple[Path, ...]  # that were read
    expansion: Expansion
    standalone: frozenset[str]  # the arches of which it has every general instance
    ops: Mapping[str, ElementOp]  # those that it adds to the registry
    kernel_ops: Mapping[str, ElementOp]  # and the shipped ones, so that one problem can use both on a GPU

    def only_for(self, arches: Collection[Arch]) -> "Contents":
        instances = [instance for instance in self.expansion.instances if instance.kernel.spec.arch in arches]
        kept = [arch for arch in self.expansion.arches if any(each.kernel.spec.arch is arch for each in instances)]
        return replace(self, expansion=replace(self.expansion, arches=kept, instances=instances))


def is_shipped(file: str | Path) -> bool:
    return Path(file).resolve() == paths.SHIPPED_INSTANCES.resolve()


def _library_lacks(arch: Arch) -> bool:
    """The library is the one that this generator was installed with. A checkout has no one library."""
    return paths.LIBRARY_ARCHES.exists() and arch.name not in paths.LIBRARY_ARCHES.read_text(encoding="utf-8").split()


def choose(file: Path, name: str, arches: Sequence[Arch], is_standalone: bool, report: Report) -> Contents:
    catalog = load(file, report)
    shipped = load(paths.SHIPPED_INSTANCES, Report())
    if is_shipped(file):
        new_ops, own = [], catalog
    else:
        known = {op.code for op in shipped.element_ops.values()}
        new_ops = [key for key, op in catalog.element_ops.items() if op.code not in known]
        own = _without_shipped_entries(catalog)
    expansion = expand(own, arches, report)
    kernel_ops = dict(sorted({**shipped.element_ops, **catalog.element_ops}.items()))
    suffix = "_ops" + short_hash(*(str(op.code) for op in kernel_ops.values()))[2:10] if new_ops else ""
    served = {instance.kernel.spec.arch for instance in _needed(expansion.instances, (), suffix)}
    is_whole = is_standalone or own is catalog
    standalone = {arch.name for arch in arches if is_whole or (arch in served and _library_lacks(arch))}
    expansion.instances = [replace(each, pack=name) for each in _needed(expansion.instances, standalone, suffix)]
    named = {op for instance in expansion.instances for op in instance.named_ops.values()}
    ops = {key: op for key, op in own.element_ops.items() if key in named or key in new_ops or own is catalog}
    return Contents(catalog.files, expansion, frozenset(standalone), ops, kernel_ops).only_for(arches)


def _without_shipped_entries(catalog: Catalog) -> Catalog:
    is_left_out = cache(is_shipped)
    return replace(catalog, entries=tuple(entry for entry in catalog.entries if not is_left_out(entry.location.file)))


def _needed(instances: Sequence[Instance], standalone: Collection[str], suffix: str) -> Iterator[Instance]:
    """A CPU kernel calls an op that it lacks. A GPU's cannot, so new ops take new general instances, with new names."""
    for instance in instances:
        kernel = instance.kernel
        takes_ops = kernel.general and not all(dtype.is_complex for dtype in kernel.dtypes)
        if suffix and takes_ops and kernel.spec.arch.backend != "cpu":
            yield replace(instance, name=instance.name + suffix)
        elif not instance.always_built or kernel.spec.arch.name in standalone:
            yield instance
