"""The layers to race. The shapes are those in the models' published configurations."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

# How each format of weights, and of activations, is written in a problem's text. @ is the modes of the scales.
_WEIGHTS = {
    "int8": "b.dtype=i8 b_scales=@n",
    "int4": "b.dtype=u4 b_scales=@nk b_scales.blocks=#1,128 b_scales.dtype=bf16 b_zeros=@nk b_zeros.blocks=#1,128",
    "mxfp4": "b.dtype=e2m1 b_scales=@nk b_scales.blocks=#1,32 b_scales.dtype=e8m0",
    "fp8_block": "b.dtype=e4m3 b_scales=@nk b_scales.blocks=#128,128",
}
_FP8_ROWS = "a.dtype=e4m3 e.dtype=bf16 a_scales=mk a_scales.blocks=1,128"


class Layer(NamedTuple):
    """For a mixture of experts, k is the hidden size and n one expert's width."""

    model: str
    kind: str  # "linear", "swiglu", "grouped" or "moe"
    weights: str  # a type, a format of tilewright.quantize, or "prepacked" and a type
    tokens: int
    n: int
    k: int
    experts: int = 1
    slots: int = 1
    routing: str = "even"
    batch_invariant: bool = False

    @property
    def format(self) -> str | None:
        return self.weights if self.weights in _WEIGHTS else None

    @property
    def dtype(self) -> str:
        return "f32" if self.weights.endswith("f32") else "bf16"

    @property
    def weight_shapes(self) -> list[tuple[int, ...]]:
        if self.kind == "moe":
            return [(self.experts, 2 * self.n, self.k), (self.experts, self.k, self.n)]
        return [
            (self.experts, self.n, self.k) if self.kind == "grouped" else (self.n << (self.kind == "swiglu"), self.k)
        ]

    @property
    def flops(self) -> float:
        return 2.0 * self.tokens * self.slots * sum(shape[-2] * shape[-1] for shape in self.weight_shapes)

    @property
    def problems(self) -> list[str]:
        t, n, k, g, s = self.tokens, self.n, self.k, self.experts, self.slots
        texts = {
            "linear": [f"mk,nk->mn m={t} n={n} k={k}"],
            "swiglu": [f"mk,nk->mn m={t} n={2 * n} k={k} gate=silu"],
            "grouped": [f"mk,gnk->mn m={t * s} n={n} k={k} g={g} offsets=g"],
            "moe": [
                f"tk,gnk->tsn t={t} s={s} n={2 * n} k={k} g={g} ids=ts gate=silu tail=keep",
                f"tsk,gnk->tn t={t} s={s} n={k} k={n} g={g} ids=ts weights=ts",
            ],
        }[self.kind]
        coding = _WEIGHTS.get(self.weights, "").replace("@", "g" * (g > 1)).replace("#", "1," * (g > 1))
        words = (
            f"dtype={self.dtype}",
            coding,
            _FP8_ROWS * (self.weights == "fp8_block"),
            "batch_invariant=1" * self.batch_invariant,
        )
        return [" ".join(filter(None, ("contraction", text, *words))) for text in texts]

    def __str__(self) -> str:
        experts = f", {self.slots} of {self.experts}, {self.routing}" if self.experts > 1 else ""
        return f"{self.model} {self.kind} {self.weights} {self.tokens}x{self.n}x{self.k}{experts}"


# The hidden size, an expert's width, the experts, and how many a token takes.
_MIXTURES = {
    "Qwen3-30B": (2048, 768, 128, 8),
    "OLMoE": (2048, 1024, 64, 8),
    "Mixtral": (4096, 14336, 8, 2),
    "gpt-oss-20b": (2880, 2880, 32, 4),
    "DeepSeek-V3/8": (7168, 2048, 32, 8),  # the experts that one of eight GPUs holds
}
_DEEPSEEK = [("DeepSeek-V3", n, k) for n, k in ((24576, 1536), (7168, 16384), (4096, 7168), (7168, 2048))]
_DENSE = [
    ("Llama-3-8B", 6144, 4096),
    ("Llama-3-8B", 4096, 14336),
    ("Llama-3-70B", 28672, 8192),
    ("Qwen2.5-7B", 18944, 3584),
]
_GATED = [("Llama-3-8B", 14336, 4096), ("Qwen2.5-7B", 18944, 3584), ("DeepSeek-V3", 2048, 7168)]
_SMALL = [("Llama-3-8B", 4096, 4096), ("Llama-3-8B", 4096, 14336), ("Qwen2.5-7B", 18944, 3584)]


def _dense(
    kind: str, formats: Sequence[str], shapes: Iterable[tuple[str, int, int]], tokens: Sequence[int]
) -> Iterator[Layer]:
    for weights, (model, n, k), count in itertools.product(formats, shapes, tokens):
        yield Layer(model, kind, weights, count, n, k)


def _routed(kind: str, weights: str, models: Sequence[str], tokens: Sequence[int]) -> Iterator[Layer]:
    for model, (place, count) in itertools.product(models, enumerate(tokens)):
        hidden, width, experts, slots = _MIXTURES[model]
        n = width if kind == "moe" else 2 * width
        yield Layer(model, kind, weights, count, n, hidden, experts, slots, ("even", "skewed")[place % 2])


_TOKENS = (1, 16, 128, 1024, 8192)
_ROUTED = ("Qwen3-30B", "OLMoE", "Mixtral", "gpt-oss-20b")

# Each table's layers, and the peers that race them.
GPU_TABLES = {
    "moe": ([*_routed("moe", "bf16", _ROUTED, _TOKENS)], ["grouped_mm"]),
    "fp8-small": ([*_dense("linear", ["fp8_block"], _DEEPSEEK, (1, 16, 64, 256))], ["scaled_mm"]),
    "fp8-large": ([*_dense("linear", ["fp8_block"], _DEEPSEEK, (2048, 8192))], ["scaled_mm"]),
    "grouped-fp8": ([*_routed("grouped", "fp8_block", ("Qwen3-30B", "DeepSeek-V3/8"), _TOKENS)], []),
    "grouped-mxfp4": ([*_routed("grouped", "mxfp4", ("Qwen3-30B", "gpt-oss-20b"), _TOKENS)], []),
    "4-bit-small": ([*_dense("linear", ["int4", "mxfp4"], _DENSE, (1, 16))], ["int4pack_mm"]),
    "4-bit-large": ([*_dense("linear", ["int4", "mxfp4"], _DENSE, (1024, 4096))], ["own bf16"]),
    "8-bit": ([*_dense("linear", ["int8"], _DENSE[:2], (1, 16, 128, 2048))], ["own bf16"]),
    "swiglu": ([*_dense("swiglu", ["bf16"], _GATED, _TOKENS)], ["torch.compile"]),
    "invariant": (
        [
            layer._replace(batch_invariant=True)
            for layer in (
                *_routed("moe", "bf16", _ROUTED[:1], _TOKENS),
                *_dense("linear", ["int4", "fp8_block"], _DENSE[:1], _TOKENS[:4]),
                *_dense("swiglu", ["bf16"], _GATED[:1], _TOKENS[:4]),
            )
        ],
        ["own default"],
    ),
}
CPU_TABLES = {
    "int8": ([*_dense("linear", ["int8"], _SMALL, (1, 4))], ["int8pack_mm", "ggml"]),
    "int4": ([*_dense("linear", ["int4"], _SMALL, (1, 4))], ["int4pack_mm", "ggml"]),
    "prepacked": ([*_dense("linear", ["prepacked f32", "prepacked bf16"], _SMALL[:2], (1, 16, 64, 512))], ["oneDNN"]),
    "moe": ([*_routed("moe", "bf16", _ROUTED[1:2], (1, 16, 256))], ["grouped_mm"]),
    "invariant": (
        [
            layer._replace(batch_invariant=True)
            for layer in _dense("linear", ["int4", "bf16"], _SMALL[:1], (1, 16, 256))
        ],
        ["own default"],
    ),
}
