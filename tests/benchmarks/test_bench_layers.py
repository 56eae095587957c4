"""The benchmark of layers, on tiny ones."""

import argparse

import pytest

import tilewright as tw
from bench.layers.tables import CPU_TABLES, GPU_TABLES, Layer


def test_every_layer_is_a_problem():
    layers = [layer for layers, _ in (*GPU_TABLES.values(), *CPU_TABLES.values()) for layer in layers]
    for layer in layers:
        assert sum(tw.Problem(text).flops for text in layer.problems) == layer.flops


def test_a_race_checks_each_contender(monkeypatch):
    pytest.importorskip("torch", reason="PyTorch is not installed")
    from bench.layers import __main__ as layers

    monkeypatch.setitem(layers.PEERS, "wrong", lambda layer, inputs: lambda: inputs.x[:, :32])
    monkeypatch.setattr(layers.Race, "bytes_per_second", 1e9)
    monkeypatch.setattr(layers.Race, "flops_per_second", lambda *_: 1e9)
    race = layers.Race(argparse.Namespace(device="cpu", budget=0, candidates=False))
    record = race.run(Layer("tiny", "linear", "int4", 2, 32, 128), ["int4pack_mm", "wrong"])
    assert record["seconds"].keys() == {"tilewright", "int4pack_mm"}
    assert "of the largest value" in record["errors"]["wrong"]
