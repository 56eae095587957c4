"""NumPy's einsum notation, resolved against the operands' shapes."""

import operator
import string
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ._errors import ArgumentError

LETTERS = string.ascii_lowercase + string.ascii_uppercase
_ELLIPSIS = "..."


class Labels(NamedTuple):
    """A letter for every axis, and each letter's length after broadcasting."""

    inputs: list[str]
    output: str
    lengths: dict[str, int]


def resolve(spec: str, shapes: Sequence[tuple[int, ...]], *, sums: bool) -> Labels:
    """Without "->" the output is the ellipsis, then in order the letters that appear once or, unless it `sums`, all."""
    terms, output = _split(spec, len(shapes))
    spare = [letter for letter in LETTERS if letter not in spec]
    widths = [_ellipsis_width(term, shape) for term, shape in zip(terms, shapes, strict=True)]
    if max(widths) > len(spare):
        raise ArgumentError(f"{spec!r} has more than {len(LETTERS)} modes")
    broadcast = "".join(spare[: max(widths)])
    if output is None:
        output = _ELLIPSIS + _implicit_output(terms, sums=sums)
    if broadcast and _ELLIPSIS not in output:
        raise ArgumentError(f"the output of {spec!r} needs an ellipsis, since the operands have modes in theirs")
    inputs = [t.replace(_ELLIPSIS, broadcast[len(broadcast) - w :]) for t, w in zip(terms, widths, strict=True)]
    labels = Labels(inputs, output.replace(_ELLIPSIS, broadcast), _lengths(inputs, shapes, broadcast))
    _check_output(labels)
    return labels


def read_sublists(inputs: Sequence[Iterable[Any]], output: Iterable[Any] | None) -> str:
    """The spec of NumPy's other form, in which modes are numbers."""
    spec = ",".join(map(_read_sublist, inputs))
    return spec if output is None else f"{spec}->{_read_sublist(output)}"


def _read_sublist(sublist: Iterable[Any]) -> str:
    if not isinstance(sublist, Iterable):
        raise TypeError(
            f"einsum takes a spec such as 'mk,kn->mn' first, or else sublists, not {type(sublist).__name__}"
        )
    return "".join(_ELLIPSIS if mode is Ellipsis else _letter_of(operator.index(mode)) for mode in sublist)


def _letter_of(number: int) -> str:
    """Capitals come first, so that an implicit output is in the order of the numbers."""
    if not 0 <= number < len(LETTERS):
        raise ArgumentError(f"mode {number} of a sublist is not from 0 to {len(LETTERS) - 1}")
    return LETTERS.swapcase()[number]


def _split(spec: str, operand_count: int) -> tuple[list[str], str | None]:
    if not isinstance(spec, str):
        raise TypeError(f"spec must be a string such as 'mk,kn->mn', not {type(spec).__name__}")
    inputs, arrow, output = spec.replace(" ", "").partition("->")
    terms = inputs.split(",")
    for term in (*terms, output):
        if stray := [character for character in term.replace(_ELLIPSIS, "", 1) if character not in LETTERS]:
            raise ArgumentError(f"{stray[0]!r} in {spec!r} is not a letter or a term's one ellipsis")
    if len(terms) != operand_count:
        hint = "; out is keyword-only" if operand_count > len(terms) else ""
        raise ArgumentError(f"{spec!r} names {len(terms)} operand(s), but there are {operand_count}{hint}")
    return terms, output if arrow else None


def _ellipsis_width(term: str, shape: tuple[int, ...]) -> int:
    width = len(shape) - len(term.replace(_ELLIPSIS, ""))
    if width < 0 or (width > 0 and _ELLIPSIS not in term):
        raise ArgumentError(f"{term!r} does not label an operand of shape {shape}")
    return width


def _implicit_output(terms: list[str], *, sums: bool) -> str:
    letters = "".join(terms).replace(_ELLIPSIS, "")
    return "".join(sorted(letter for letter in set(letters) if not sums or letters.count(letter) == 1))


def _lengths(inputs: list[str], shapes: Sequence[tuple[int, ...]], broadcast: str) -> dict[str, int]:
    lengths: dict[str, int] = {}
    holders: dict[str, str] = {}
    names = "ab" if len(inputs) <= 2 else (f"operand {place}" for place in range(len(inputs)))
    for name, term, shape in zip(names, inputs, shapes, strict=False):
        own: dict[str, int] = {}
        for letter, length in zip(term, shape, strict=True):
            mode = "a mode of the ellipsis" if letter in broadcast else f"mode {letter!r}"
            if own.setdefault(letter, length) != length:
                raise ArgumentError(f"{mode} has lengths {own[letter]} and {length} in {name}")
            if lengths.get(letter, 1) == 1:
                lengths[letter], holders[letter] = length, name
            elif length not in (1, lengths[letter]):
                raise ArgumentError(f"{mode} has length {lengths[letter]} in {holders[letter]} and {length} in {name}")
    return lengths


def _check_output(labels: Labels) -> None:
    for letter in labels.output:
        if letter not in labels.lengths:
            raise ArgumentError(f"mode {letter!r} of the output is in no operand")
        if labels.output.count(letter) > 1:
            raise ArgumentError(f"mode {letter!r} is in the output more than once")


def sums_one_operand(spec: str) -> bool:
    """Whether a spec of one operand drops a mode, as a sum or a trace does."""
    (term,), output = _split(spec, 1)
    kept = _implicit_output([term], sums=True) if output is None else output
    return not set(term) <= {*kept, "."}


def permutation_spec(rank: int, axes: Sequence[int] | None) -> str:
    """The spec of numpy.transpose."""
    order = range(rank)[::-1] if axes is None else _normalise(axes, rank)
    if len(order) != rank:
        raise ArgumentError(f"axes {axes} are not a permutation of {rank} modes")
    letters = _letters(rank)
    return f"{letters}->{''.join(letters[axis] for axis in order)}"


def tensordot_spec(a: tuple[int, ...], b: tuple[int, ...], a_axes: Sequence[int], b_axes: Sequence[int]) -> str:
    """The spec of numpy.tensordot for operands of these shapes."""
    a_axes, b_axes = _normalise(a_axes, len(a)), _normalise(b_axes, len(b))
    a_lengths, b_lengths = [a[axis] for axis in a_axes], [b[axis] for axis in b_axes]
    if a_lengths != b_lengths:
        raise ArgumentError(f"the summed axes have lengths {a_lengths} in a and {b_lengths} in b")
    letters = _letters(len(a) + len(b) - len(b_axes))
    a_term, b_free = letters[: len(a)], letters[len(a) :]
    summed = {b_axis: a_term[a_axis] for a_axis, b_axis in zip(a_axes, b_axes, strict=True)}
    free = iter(b_free)
    b_term = "".join(summed.get(axis) or next(free) for axis in range(len(b)))
    a_free = "".join(letter for letter in a_term if letter not in summed.values())
    return f"{a_term},{b_term}->{a_free}{b_free}"


def _letters(count: int) -> str:
    if count > len(LETTERS):
        raise ArgumentError(f"{count} modes are more than the limit of {len(LETTERS)}")
    return LETTERS[:count]


def _normalise(axes: Sequence[int], rank: int) -> Sequence[int]:
    if not all(-rank <= axis < rank for axis in axes):
        raise ArgumentError(f"axes {tuple(axes)} are out of range for {rank} modes")
    normalised = [axis % rank for axis in axes]
    if len(set(normalised)) != len(normalised):
        raise ArgumentError(f"axes {tuple(axes)} name an axis twice")
    return normalised
