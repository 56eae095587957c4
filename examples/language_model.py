"""Runs a Llama-style model with its linear layers replaced, and reports its speed and perplexity beside PyTorch's.

pip install torch transformers
python3 examples/language_model.py [--model NAME_OR_FOLDER] [--device cuda] [--text FILE]
"""

import argparse
import copy
import time
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

import torch
import transformers

import tilewright as tw

FORMATS = ("bf16", "int8", "int4")
INT4_GROUP = 64
WINDOW, WINDOWS, PROMPT, NEW_TOKENS, ROUNDS = 512, 8, 32, 64, 3


class Linear(torch.nn.Module):
    """With a gate, it stands for the layers of both the gates and the ups."""

    def __init__(self, layers: list[Any], format: str, gate: str | None = None) -> None:
        super().__init__()
        weight = torch.cat([layer.weight.detach() for layer in layers])
        group = INT4_GROUP if format == "int4" else None
        self.w = tw.prepack("btk,nk->btn", weight) if format == "bf16" else tw.quantize(weight, format, group)
        self.options: dict[str, Any] = {"gate": gate} if gate else {}
        if layers[0].bias is not None:
            self.options |= {"d": torch.cat([layer.bias.detach() for layer in layers]), "epilogue": "add"}

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return tw.einsum("btk,nk->btn", x, self.w, **self.options)


def replaced(model: Any, format: str) -> Any:
    """The last layer is the most sensitive, so it keeps at least eight bits."""
    model = copy.deepcopy(model)
    for layer in model.model.layers:
        for name in ("q_proj", "k_proj", "v_proj", "o_proj"):
            setattr(layer.self_attn, name, Linear([getattr(layer.self_attn, name)], format))
        gated = Linear([layer.mlp.gate_proj, layer.mlp.up_proj], format, model.config.hidden_act)
        layer.mlp = torch.nn.Sequential(gated, Linear([layer.mlp.down_proj], format))
    model.lm_head = Linear([model.lm_head], "int8" if format == "int4" else format)
    return model


def read(model: Any, windows: torch.Tensor) -> tuple[float, float]:
    """The perplexity, and the tokens read in a second."""
    losses, seconds = [], []
    for window in windows:
        start = time.perf_counter()
        logits = model(window[None], use_cache=False).logits[0]
        logits[0, 0].item()  # waits for a GPU
        seconds.append(time.perf_counter() - start)
        losses.append(torch.nn.functional.cross_entropy(logits[:-1].float(), window[1:]))
    return float(torch.stack(losses).mean().exp()), windows.shape[1] / min(seconds)


def write(model: Any, prompt: torch.Tensor) -> float:
    """The tokens written in a second, one at a time."""
    step = model(prompt[None], use_cache=True)
    start = time.perf_counter()
    for _ in range(NEW_TOKENS):
        step = model(step.logits[:, -1:].argmax(-1), past_key_values=step.past_key_values, use_cache=True)
    step.logits[0, 0, 0].item()
    return NEW_TOKENS / (time.perf_counter() - start)


@torch.no_grad()
def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--text", type=Path, help="for the perplexity; by default, Python's language reference")
    options = parser.parse_args()
    text = options.text.read_text(encoding="utf-8-sig") if options.text else "\n".join(topics.values())
    tokens = transformers.AutoTokenizer.from_pretrained(options.model)(
        text, return_tensors="pt", verbose=False
    ).input_ids[0]
    if not (count := min(WINDOWS, len(tokens) // WINDOW)):
        parser.error(f"the text has {len(tokens)} tokens, and needs {WINDOW}")
    windows = tokens[: count * WINDOW].view(count, WINDOW).to(options.device)
    original = transformers.AutoModelForCausalLM.from_pretrained(options.model, dtype=torch.bfloat16).to(options.device)
    models = {"PyTorch bf16": original} | {f"Tilewright {format}": replaced(original, format) for format in FORMATS}
    rounds = [{name: write(model, windows[0, :PROMPT]) for name, model in models.items()} for _ in range(ROUNDS)]
    print(f"{'':16} {'perplexity':>10} {'read/s':>8} {'written/s':>10}")
    for name, model in models.items():
        perplexity, reading = read(model, windows)
        print(f"{name:16} {perplexity:10.2f} {reading:8.0f} {max(each[name] for each in rounds):10.1f}")


if __name__ == "__main__":
    main()
