"""How text becomes bits: each run of four case-folded bytes sets one bit of a signature."""

GRAM_BYTES = 4
MULTIPLIER = 0x9E3779B1
NARROWEST, WIDEST = (
    9,
    17,
)  # A signature has 2**n bits. Halving it ORs its two halves, and drops a hash's top bit.
_MOST_GRAMS = 24


def folded(text: bytes) -> bytes:
    """UTF-8 in which all that a search takes for the same letter is the same."""
    return text.lower() if text.isascii() else text.decode("utf-8", "ignore").casefold().encode()


def hashes_of(literal: str) -> list[int]:
    data = folded(literal.encode("utf-8", "replace"))
    starts = range(len(data) - GRAM_BYTES + 1)
    grams = {
        int.from_bytes(data[at : at + GRAM_BYTES], "little")
        for at in starts[:: len(starts) // _MOST_GRAMS + 1]
    }
    return [(gram * MULTIPLIER & 0xFFFFFFFF) >> 32 - WIDEST for gram in grams]
