"""How text becomes bits: each run of four case-folded bytes sets one bit of a signature.

So does a share of the runs of seven, because a rare name is often made of runs of four that are all common.
The arithmetic serves a query's single numbers and the worker's arrays alike.
"""

from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from numpy import integer
    from numpy.typing import NDArray

Grams = TypeVar("Grams", int, "NDArray[integer[Any]]")

GRAM_BYTES = 4
PAIR_DISTANCE = 3  # Two grams this far apart span a long run.
KEPT_PAIRS = 2**32 // 4  # Those below this value, so that a query and a file keep the same ones.
# A signature has 2**n bits. Halving it ORs its two halves, and drops a hash's top bit.
NARROWEST, WIDEST = 9, 17
_MULTIPLIER = 0x9E3779B1
_MOST_GRAMS = 24


def folded(text: bytes) -> bytes:
    """UTF-8 in which all that a search takes for the same letter is the same."""
    return text.lower() if text.isascii() else text.decode("utf-8", "ignore").casefold().encode()


def paired(first: Grams, second: Grams) -> Grams:
    return _mixed(first) ^ second


def hashed(gram: Grams) -> Grams:
    return _mixed(gram) >> (32 - WIDEST)


def _mixed(gram: Grams) -> Grams:
    product = gram * _MULTIPLIER
    return product & 0xFFFFFFFF if isinstance(product, int) else product  # An array wraps by itself.


def hashes_of(literal: str) -> list[int]:
    """The long runs first, as they rule out most."""
    data = folded(literal.encode("utf-8", "replace"))
    grams = [int.from_bytes(data[at : at + GRAM_BYTES], "little") for at in range(len(data) - GRAM_BYTES + 1)]
    kept = [pair for pair in map(paired, grams, grams[PAIR_DISTANCE:]) if pair < KEPT_PAIRS] + grams
    return list(dict.fromkeys(map(hashed, kept[:: len(kept) // _MOST_GRAMS + 1])))
