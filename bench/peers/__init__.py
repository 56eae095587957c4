"""The libraries that Tilewright is raced against. Each module is imported only when its peer is asked for."""

import importlib
import importlib.util
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ..cases import Case
from ..trial import Trial, Variant

COPY = "copy"


@dataclass(frozen=True)
class Peer:
    module: str
    function: str  # from a Trial to its variants; raises Declined if it has none
    needs: str  # a Python package
    devices: tuple[str, ...]
    operations: tuple[str, ...] = ("contraction", "reduce", "transpose", "elementwise")
    compiles: bool = False  # its module has `compile_<function>`, from a case and an arena, to be called ahead
    slow_on: tuple[str, ...] = ()  # to compile or to run, so on these devices it is raced only when named

    def variants(self, trial: Trial) -> Iterable[Variant]:
        variants: Iterable[Variant] = getattr(self._module(), self.function)(trial)
        return variants

    def compile(self, case: Case, arena: object) -> None:
        getattr(self._module(), f"compile_{self.function}")(case, arena)

    def _module(self) -> object:
        return importlib.import_module(f"{__name__}.{self.module}")


_ANY, _CPU, _CUDA = ("cpu", "cuda", "hip"), ("cpu",), ("cuda",)
_PRODUCTS, _SUMS = ("contraction",), ("contraction", "reduce")

PEERS = {
    "openblas": Peer("numpy_peers", "matmul", "numpy", _CPU, _PRODUCTS),
    "numpy": Peer("numpy_peers", "plain", "numpy", _CPU),
    "tblis": Peer("numpy_peers", "tblis", "pytblis", _CPU, _SUMS),
    "onednn": Peer("torch_eager", "onednn", "torch", _CPU, _PRODUCTS),
    "cublaslt": Peer("cublaslt", "variants", "torch", _CUDA, _PRODUCTS),
    "cutensor": Peer("cutensor", "built", "cutensor", _CUDA, _SUMS),
    "cutensor.jit": Peer("cutensor", "just_in_time", "cutensor", _CUDA, _PRODUCTS, slow_on=_CUDA),
    "torch.matmul": Peer("torch_eager", "matmul", "torch", _ANY, _PRODUCTS),
    "torch.grouped_mm": Peer("torch_eager", "grouped", "torch", _ANY, ("grouped",)),
    "torch.eager": Peer("torch_eager", "eager", "torch", _ANY),
    "torch.compile": Peer("torch_compile", "default", "torch", _ANY, compiles=True, slow_on=_CPU),
    "torch.max-autotune": Peer("torch_compile", "autotuned", "torch", _ANY, compiles=True, slow_on=_CPU),
    "jax": Peer("jax_jit", "jitted", "jax", _ANY, compiles=True, slow_on=_CPU),
    COPY: Peer("copy", "variants", "numpy", _ANY, ("transpose", "elementwise")),
}
_ALIASES = {"torch.einsum": "torch.eager", "mkl": "torch.matmul", "pytblis": "tblis"}


def choose(names: Sequence[str] | None, device: str) -> list[str]:
    """The named peers, or by default all that are installed. The copy that is the ceiling always takes part."""
    kind = device.partition(":")[0]
    if names is None:
        return [
            name
            for name, peer in PEERS.items()
            if kind in peer.devices and importlib.util.find_spec(peer.needs) and kind not in peer.slow_on
        ]
    chosen = list(dict.fromkeys([*(_ALIASES.get(name, name) for name in names if name != "none"), COPY]))
    for name in chosen:
        if name not in PEERS:
            raise ValueError(f"there is no peer {name!r}; the peers are {', '.join(PEERS)}")
        if kind not in PEERS[name].devices:
            raise ValueError(f"{name} does not run on {device}")
        if not importlib.util.find_spec(PEERS[name].needs):
            raise ValueError(f"{name} needs the Python package {PEERS[name].needs}")
    return chosen
