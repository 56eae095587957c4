"""Against the transformers package's own blocks, with random weights."""

import runpy
from pathlib import Path

import pytest

import tilewright as tw

SMALL = {"hidden_size": 64, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
SMALL |= {"num_key_value_heads": 2, "vocab_size": 50, "initializer_range": 0.5}


@pytest.fixture
def transformers(torch):
    torch.manual_seed(0)
    with torch.no_grad():
        yield pytest.importorskip("transformers", minversion="5", reason="transformers is not installed")


def in_double(block):
    """A sum of 64 products of about 1 is then good to 1e-12, and those of the next product to 1e-9."""
    for parameter in block.parameters():
        parameter.normal_()
    return block.double()


def test_moe_is_qwen3s_block(torch, torch_device, transformers):
    config = transformers.Qwen3MoeConfig(**SMALL, moe_intermediate_size=48, num_experts=6, num_experts_per_tok=3)
    block = in_double(transformers.models.qwen3_moe.modeling_qwen3_moe.Qwen3MoeSparseMoeBlock(config)).to(torch_device)
    x = torch.randn(21, 64, dtype=torch.float64, device=torch_device)
    _, weights, ids = block.gate(x)
    found = tw.moe(x, block.experts.gate_up_proj, block.experts.down_proj, ids, weights)
    torch.testing.assert_close(found, block(x[None])[0], rtol=0, atol=1e-9)


def test_moe_is_gpt_oss_s_block(torch, torch_device, transformers):
    config = transformers.GptOssConfig(**SMALL, num_local_experts=6, num_experts_per_tok=3)
    block = in_double(transformers.models.gpt_oss.modeling_gpt_oss.GptOssMLP(config)).to(torch_device)
    x, experts = torch.randn(21, 64, dtype=torch.float64, device=torch_device), block.experts
    _, weights, ids = block.router(x)
    biases = {"bias1": experts.gate_up_proj_bias, "bias2": experts.down_proj_bias}
    found = tw.moe(x, experts.gate_up_proj.mT, experts.down_proj.mT, ids, weights, "gpt_oss", **biases)
    torch.testing.assert_close(found, block(x[None])[0][0], rtol=0, atol=1e-9)


def test_the_example_keeps_a_models_meaning(torch, transformers):
    """In double precision, on weights that each format holds exactly."""
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "language_model.py"))
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**SMALL, mlp_bias=True)).double()
    for name, parameter in model.named_parameters():
        parameter.normal_()
        if "lm_head" in name or ("_proj" in name and parameter.ndim == 2):
            parameter.random_(0, 2).mul_(127 / 1024).mul_(torch.randn(len(parameter), 1).sign())
    tokens = torch.arange(9)[None]
    for format in ("bf16", "int8"):
        torch.testing.assert_close(example["replaced"](model, format)(tokens).logits, model(tokens).logits)
