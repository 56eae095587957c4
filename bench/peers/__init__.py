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
    operations: tuple[str, ...] = ("contraction", "transpose", "elementwise")
    compiles: bool = False  # its module has `compile_<function>`, from a case and an arena, to be called ahead
    slow_on_cpu: bool = False  # to compile or to run, so there it is raced only when named

    def variants(self, trial: Trial) -> Iterable[Variant]:
        variants: Iterable[Variant] = getattr(self._module(), self.function)(trial)
        return variants

    def compile(self, case: Case, arena: object) -> None:
        getattr(self._module(), f"compile_{self.function}")(case, arena)

    def _module(self) -> object:
        return importlib.import_module(f"{__name__}.{self.module}")


_ANY, _CPU, _PRODUCTS = ("cpu", "cuda", "hip"), ("cpu",), ("contraction",)

PEERS = {
    "openblas": Peer("numpy_peers", "matmul", "numpy", _CPU, _PRODUCTS),
    "numpy": Peer("numpy_peers", "plain", "numpy", _CPU),
    "tblis": Peer("numpy_peers", "tblis", "pytblis", _CPU, _PRODUCTS),
    "onednn": Peer("torch_eager", "onednn", "torch", _CPU, _PRODUCTS),
    "cublaslt": Peer("cublaslt", "variants", "torch", ("cuda",), _PRODUCTS),
    "torch.matmul": Peer("torch_eager", "matmul", "torch", _ANY, _PRODUCTS),
    "torch.eager": Peer("torch_eager", "eager", "torch", _ANY),
    "torch.compile": Peer("torch_compile", "default", "torch", _ANY, compiles=True, slow_on_cpu=True),
    "torch.max-autotune": Peer("torch_compile", "autotuned", "torch", _ANY, compiles=True, slow_on_cpu=True),
    "jax": Peer("jax_jit", "jitted", "jax", _ANY, compiles=True, slow_on_cpu=True),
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
            if kind in peer.devices
            and importlib.util.find_spec(peer.needs)
            and not (kind == "cpu" and peer.slow_on_cpu)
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
