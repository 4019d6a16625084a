"""Masks keys that were typed into ordinary files. Line numbers are kept.

Text is masked whole, before any range, hunk or page is cut from it, so no cut can start inside a key.
"""

import hashlib
import re
import string
from copy import copy

import stringzilla

MASK = re.compile(r"\[masked key [0-9a-f]{4}\]")
# What to look for quickly, and the pattern whose first group is the secret part.
# A prefix does not count as the end of a word, but it does after the n of an escaped line break.
_TOKENS = {
    b"AKIA": rb"AKIA(?<![A-Z0-9]AKIA)([A-Z0-9]{16})(?![A-Za-z0-9+])",
    b"ASIA": rb"ASIA(?<![A-Z0-9]ASIA)((?=[A-Z]*\d)[A-Z0-9]{16})(?![A-Za-z0-9+])",
    **{b"gh%c_" % kind: rb"gh%c_([A-Za-z0-9]{36,})" % kind for kind in b"pousr"},
    b"github_pat_": rb"github_pat_([A-Za-z0-9]{22}\w*)",
    b"AIza": rb"AIza(?<![A-Z0-9]AIza)([\w-]{35})(?![A-Za-z0-9+])",
    b"GOCSPX-": rb"GOCSPX-([\w-]{28,})",
    b"sk-": rb"sk-(?<![a-mo-z]sk-)(?=[a-z_-]{0,30}[A-Z0-9])((?:proj|svcacct|admin|ant)-[\w-]{20,}|[A-Za-z0-9]{32,})",
    b"xox": rb"xox[abceoprs]-(\d[A-Za-z0-9-]{15,})",
    b"xapp-": rb"xapp-(\d-[A-Za-z0-9-]{15,})",
    b"k_live_": rb"k_live_(?<=[sr]k_live_)(?<![a-mo-z].k_live_)([A-Za-z0-9]{16,})",
    b"k_test_": rb"k_test_(?<=[sr]k_test_)(?<![a-mo-z].k_test_)([A-Za-z0-9]{24,})",
    b"whsec_": rb"whsec_([A-Za-z0-9+/]{24,})",
}
_PATTERNS = {sign: re.compile(pattern) for sign, pattern in _TOKENS.items()}
_BEGIN = re.compile(rb"-----BEGIN [A-Z0-9 ]{0,20}PRIVATE KEY(?: BLOCK)?-----")
_HEADER = re.compile(rb"\W*+(?:Version|Comment|Charset|Proc-Type|DEK-Info): ")
_BASE64 = rb"(?:[A-Za-z0-9+/=]|\\/)"  # JSON may escape a slash.
# A line of base64, and those that follow it in the same string.
_BODY = re.compile(
    rb"(?<![\\A-Za-z0-9+/=])(?:\\++[rn])*+(%s{40,}+(?:(?:(?:\\++[rn])++| )%s++)*+)" % (_BASE64, _BASE64)
)
# The short last line, whatever quotes, comment signs or line numbers surround it.
_LAST_LINE = re.compile(
    rb"""(?:\s*\d+[\t:])?(?:E |[\s#*>+"'`-]|// |b(?=["']))*+([A-Za-z0-9+/=]{4,}+)(?:\\+[rn])*+[\s"'`+,;\\)]*+"""
)
_LINE_END = re.compile(rb"\n|(?=-----(END|BEGIN))|\Z")
_LINES_BEFORE_BODY, _SHORT_LINES = 6, 2
_TOKEN_START = re.compile(rb"(?<![a-z]{2})(%s)[\w+/-]*+\Z" % b"|".join(_TOKENS))
_KEY_BYTES = (string.ascii_letters + string.digits + "_-+/=\\").encode()
_LONGEST_TOKEN, _LONGEST_KEY = 300, 16 << 10


def _masked(found: re.Match[bytes]) -> bytes:
    """With a little of the key's hash, so that a diff still shows that it changed."""
    mask = b"[masked key %s]" % hashlib.sha256(found[1]).hexdigest()[:4].encode()
    return found.string[found.start() : found.start(1)] + mask + found.string[found.end(1) : found.end()]


class Masker:
    """Takes a text in blocks of whole lines, in any encoding that extends ASCII."""

    def __init__(self) -> None:
        self._patience = 0  # Inside a private key: how many more lines may come without any of its body.
        self._in_body = False

    def __call__(self, block: bytes) -> bytes:
        if self._patience or stringzilla.find(block, b"PRIVATE KEY") >= 0:
            block = self._mask_private_keys(block)
        for sign, pattern in _PATTERNS.items():
            if stringzilla.find(block, sign) >= 0:
                block = pattern.sub(_masked, block)
        return block

    def peek(self, unfinished: bytes) -> bytes:
        """A line that is still being written, less what may turn out to be a token. It is not taken."""
        line = copy(self)(unfinished)
        start = _TOKEN_START.search(line, max(0, len(line) - _LONGEST_TOKEN))
        return line[: start.end(1)] if start else line

    def _mask_private_keys(self, block: bytes) -> bytes:
        parts, done = [], 0
        while done < len(block):
            if not self._patience:
                if (begin := _BEGIN.search(block, done)) is None:
                    break
                parts.append(block[done : begin.end()])
                done, self._patience, self._in_body = begin.end(), _LINES_BEFORE_BODY, False
            end = _LINE_END.search(block, done)
            assert end
            parts.append(self._mask_line(block[done : end.end()]))
            done, self._patience = end.end(), 0 if end[1] else self._patience
        return b"".join([*parts, block[done:]])

    def _mask_line(self, line: bytes) -> bytes:
        """Only base64 is hidden, so code that merely names a key's header stays readable."""
        line, count = _BODY.subn(_masked, line)
        if _HEADER.match(line):  # There may be any number of these before the body.
            return line
        if count:
            self._patience, self._in_body = _SHORT_LINES, True
            return line
        self._patience -= 1
        last = _LAST_LINE.fullmatch(line) if self._in_body else None
        return _masked(last) if last else line


def cut_between_keys(line: bytes) -> int:
    """Where, near its end, to cut a line that is too long to be held whole."""
    tail = line[-_LONGEST_KEY:]
    kept = tail.rstrip(_KEY_BYTES + b" ") or tail.rstrip(_KEY_BYTES) or tail
    return len(line) - len(tail) + len(kept)


def mask_text(text: str) -> str:
    return Masker()(text.encode("utf-8", "replace")).decode()
