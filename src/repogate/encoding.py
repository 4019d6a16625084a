"""Which encoding a text is in."""

import codecs

import chardet

_GUESSABLE = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]
# The mark of UTF-32 LE starts like that of UTF-16 LE.
WIDE_BOMS = (codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)


def encoding_of(data: bytes, configured: str | None = None) -> str:
    if configured and not data.startswith((codecs.BOM_UTF8, *WIDE_BOMS)):
        return configured
    found = chardet.detect(
        data, max_bytes=len(data) or 1, no_match_encoding="utf-8", include_encodings=_GUESSABLE
    )["encoding"]
    return "utf-8" if found in (None, "ascii") else codecs.lookup(str(found)).name
