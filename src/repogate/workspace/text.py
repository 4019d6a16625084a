"""From a file's bytes to text. Lines end at `\\n` only, as in git."""

import codecs
import hashlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from types import MappingProxyType
from typing import NamedTuple

from repogate.encoding import WIDE_BOMS, encoding_of
from repogate.workspace.keys import Masker, cut_between_keys

BLOCK_BYTES = 1 << 20
_LONGEST_WHOLE_LINE = 8 << 20


class Part(NamedTuple):
    """Whole lines of a file."""

    offset: int
    length: int
    first_line: int
    stamp: int = 0  # The file's, when it had them there.


Parts = Mapping[str, Sequence[Part]]
WHOLE: Parts = MappingProxyType({})


class Content(NamedTuple):
    """A file being read. `head` is all of a small one, so most files cost one read."""

    size: int
    head: bytes
    rest: Iterable[bytes] = ()
    first_line: int = 1

    def blocks(self) -> Iterator[bytes]:
        return chain([self.head], self.rest)

    def whole(self) -> bytes:
        return b"".join(self.blocks())


def is_binary(data: bytes) -> bool:
    """Git's rule, unless a byte order mark explains the NULs."""
    return data.find(0, 0, 8000) >= 0 and not data.startswith(WIDE_BOMS)


class Utf8Text:
    """A file as valid UTF-8 with its keys masked, in blocks that end with a line unless it is enormous."""

    def __init__(self, blocks: Iterable[bytes], configured: str | None, mask_keys: bool = True) -> None:
        self._mask = Masker() if mask_keys else None
        self._blocks = blocks
        self._configured = configured
        self.encoding = "utf-8"  # Until a block that is not ASCII says otherwise.
        self.is_verbatim = True  # So far, the text is the very bytes of the file.

    def __iter__(self) -> Iterator[bytes]:
        for block in self._whole_lines():
            masked = self._mask(block) if self._mask else block
            self.is_verbatim &= masked is block or masked == block
            yield masked

    def _whole_lines(self) -> Iterator[bytes]:
        unfinished = b""
        for block in self._transcoded():
            unfinished += block
            end = unfinished.rfind(b"\n") + 1
            if not end and len(unfinished) > _LONGEST_WHOLE_LINE:
                end = cut_between_keys(unfinished)
            if end:
                yield unfinished[:end]
                unfinished = unfinished[end:]
        if unfinished:
            yield unfinished

    def _transcoded(self) -> Iterator[bytes]:
        blocks = iter(self._blocks)
        for block in blocks:
            if block.isascii():
                yield block
            else:
                self.encoding, self.is_verbatim = encoding_of(block, self._configured), False
                for text in codecs.iterdecode(chain([block], blocks), self.encoding, "replace"):
                    yield text.encode("utf-8", "replace")


def split_lines(text: str) -> list[str]:
    """Without their endings."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def digest_of(blocks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    for block in blocks:
        digest.update(block)
    return digest.hexdigest()


def short_hash(digest: str) -> str:
    """What a reply shows of a file's SHA-256."""
    return digest[:12]
