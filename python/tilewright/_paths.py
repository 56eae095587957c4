"""An einsum of more than two operands, as products of two in the order that opt_einsum chooses."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

from ._conversion import contract, types_of_steps
from ._errors import ArgumentError
from ._kinds import kind_of
from ._spec import resolve

Shapes = tuple[tuple[int, ...], ...]


class Step(NamedTuple):
    """It takes the operands at `places` out of the list, and appends its result."""

    places: tuple[int, ...]
    spec: str


class PathError(ArgumentError, RuntimeError):
    """NumPy raises RuntimeError for a path that does not fit."""


def contract_many(spec: str, operands: list[Any], optimize: Any, **keywords: Any) -> Any:
    """`compute` and `batch_invariant` apply to every product, and the other keywords to the last."""
    conjugated = {"a", "b"}.intersection(keywords.get("conjugate", ()))
    if conjugated or keywords.get("a_op") or keywords.get("b_op"):
        raise ArgumentError("a_op, b_op and the conjugation of a or b are for one or two operands")
    shapes = tuple(kind_of(type(operand)).shape(operand) for operand in operands)
    method, limit = _read_optimize(optimize)
    if keywords.get("batch_invariant") and not isinstance(method, tuple):  # a search would go by the lengths
        method = ((0, 1), *((0, product) for product in range(len(operands) - 2, 0, -1)))
    shared = {name: keywords[name] for name in ("compute", "batch_invariant") if name in keywords}
    *steps, last = _steps(spec, shapes, method, limit)
    operands, type_of, keywords = types_of_steps(operands, **keywords)
    for step in steps:
        taken = [operands.pop(place) for place in step.places][::-1]
        operands.append(contract(step.spec, taken, dtype=type_of(taken), **shared))
    return contract(last.spec, operands, **keywords)


def _read_optimize(optimize: Any) -> tuple[Any, int | None]:
    """As opt_einsum's `optimize` and `memory_limit`. Products need an order, so False is no different from True."""
    if optimize is None or isinstance(optimize, bool):
        return "auto", None
    if not isinstance(optimize, list | tuple):
        return optimize, None
    if optimize and isinstance(optimize[0], str) and optimize[0] != "einsum_path":
        name, limit = optimize
        return name, max(int(limit), 1)
    return tuple(tuple(places) for places in optimize if not isinstance(places, str)), None


def _find_path(terms: Sequence[str], output: str, lengths: dict[str, int], optimize: Any, limit: int | None) -> Any:
    import opt_einsum  # which takes longer than all of this package

    shapes = ([lengths[letter] for letter in term] for term in terms)
    try:
        spec = f"{','.join(terms)}->{output}"
        return opt_einsum.contract_path(spec, *shapes, shapes=True, optimize=optimize, memory_limit=limit)[0]
    except KeyError as error:
        raise ArgumentError(f"optimize: {error.args[0]}") from None


@functools.lru_cache(maxsize=1024)
def _steps(spec: str, shapes: Shapes, optimize: Any, limit: int | None) -> list[Step]:
    terms, output, lengths = resolve(spec, shapes, sums=True)
    path = list(optimize if isinstance(optimize, tuple) else _find_path(terms, output, lengths, optimize, limit))
    steps = []
    while path:
        places = tuple(sorted(set(path.pop(0)), reverse=True))
        if not places or places[0] >= len(terms) or places[-1] < 0:
            raise PathError(f"a step of the path takes operands {places[::-1]}, but {len(terms)} are left")
        if len(places) > 2:
            path[:0] = _split_step(places, terms, output, lengths)
            continue
        taken = [terms.pop(place) for place in places][::-1]
        terms.append(_kept(taken, terms, output) if terms or path else output)
        steps.append(Step(places, f"{','.join(taken)}->{terms[-1]}"))
    if len(terms) > 1:
        raise PathError(f"the path leaves {len(terms)} operands, not one")
    return steps


def _kept(taken: Sequence[str], others: Sequence[str], output: str) -> str:
    """The modes that are still needed: the batch, and then the others as they come."""
    needed = [letter for letter in dict.fromkeys("".join(taken)) if letter in output + "".join(others)]
    return "".join(sorted(needed, key=lambda letter: not all(letter in term for term in taken)))


def _split_step(places: Sequence[int], terms: list[str], output: str, lengths: dict[str, int]) -> list[tuple[int, ...]]:
    """A path may have a step of many operands. This gives its first product, and then a step of the rest."""
    taken = [terms[place] for place in places]
    kept = _kept(taken, [term for place, term in enumerate(terms) if place not in places], output)
    pair = [places[index] for index in _find_path(taken, kept, lengths, "greedy", None)[0]]
    rest = (place - sum(gone < place for gone in pair) for place in places if place not in pair)
    return [tuple(pair), (*rest, len(terms) - 2)]
