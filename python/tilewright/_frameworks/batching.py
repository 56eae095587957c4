"""The batching rule, for every framework: the batch is one more mode."""

from collections.abc import Mapping
from typing import Any

from .framework import Framework, Shaped
from .op import Inputs, Op, spare_letter, spec_of, terms_of


def batched(framework: Framework, op: Op, inputs: Inputs, axes: Mapping[str, int]) -> Any:
    """The result with the batch first. `axes` says where the batch is in the inputs that have it. A grouped product
    cannot have another mode, so each framework loops over that."""
    inputs, each = dict(inputs), dict(inputs)
    for name, axis in axes.items():
        size, shape = inputs[name].shape[axis], inputs[name].shape
        each[name] = Shaped((*shape[:axis], *shape[axis + 1 :]), inputs[name].dtype)
    terms = dict(terms_of(op, each))
    letter = spare_letter(terms)
    if not axes.keys() & {"a", "b"}:  # a D alone cannot give the result a mode
        inputs["a"], axes = framework.broadcast(inputs["a"], (size, *inputs["a"].shape)), {**axes, "a": 0}
    for name, axis in axes.items():
        if name in ("a", "b"):
            terms[name] = terms[name][:axis] + letter + terms[name][axis:]
        else:
            missing = (None,) * (len(terms["e"]) - len(terms[name]))
            inputs[name] = framework.to_front(inputs[name], axis)[(slice(None), *missing)]
    terms["e"] = letter + terms["e"]
    return framework.bind(op._replace(spec=spec_of(terms)), inputs)
