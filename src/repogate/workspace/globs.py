"""Git's wildcard rules on RE2.

Patterns come from the repository and the model, so matching must take linear time; and git judges each
level of a path on its own, which the general glob libraries do not.
"""

import os
import re
from collections.abc import Iterable, Sequence
from functools import lru_cache

import bracex
import re2

from repogate.errors import Code, Refusal
from repogate.workspace.paths import lineage, split

_MOST_EXPANSIONS = 500
_MOST_CLUES = 20
_TOKEN = re.compile(
    r"(?P<folders>(?<![^/])\*\*+/)|(?P<everything>(?<![^/])\*\*+\Z)|(?P<star>\*+)|(?P<one>\?)"
    r"|(?P<choice>\[[!^]?+\]?+(?:\[:\w+:\]|\\.|[^\]\\])*+\])|(?P<unclosed>\[.*)|\\?(?P<literal>.)",
    re.DOTALL,
)
_WILDCARDS = {"folders": "(?:.*/)?", "everything": ".+", "star": "[^/]*", "one": "[^/]"}
_NOT_SLASH = bytes(range(256)).replace(b"/", b"")
_TRAILING_SPACE = re.compile(r"(?<![\\ ]) ++\Z|(?<=\\ ) ++\Z")
_OPTIONS = re2.Options()
_OPTIONS.dot_nl = True
_OPTIONS.log_errors = False
_OPTIONS.max_mem = 64 << 20
_OPTIONS.encoding = re2.Options.Encoding.LATIN1  # Git matches bytes.


def _translate_token(token: re.Match[str]) -> str:
    if token.lastgroup in ("literal", "unclosed"):
        return re.escape(token[token.lastgroup])
    if token.lastgroup == "choice":
        return _translate_choice(token[0])
    return _WILDCARDS[token.lastgroup or ""]


@lru_cache(maxsize=512)
def _translate_choice(choice: str) -> str:
    """It never matches a slash."""
    negated = choice[1] in "!^"
    members = re.sub(r"\\(\w)", r"\1", choice[1 + negated : -1])
    if negated:
        return "[^/" + re.sub(r"\A[\]-]", r"\\\g<0>", members) + "]"
    pattern = re2.compile(os.fsencode(f"[{members}]"), _OPTIONS)
    if not pattern.match(b"/"):
        return f"[{members}]"
    return "[" + "".join(f"\\x{byte[0]:02x}" for byte in pattern.findall(_NOT_SLASH)) + "]"


def _translate(pattern: str) -> bytes:
    """A regex for a letter that gives the kind of entry (d or f), then its whole path."""
    body = pattern.removesuffix("/")
    anchor = "" if "/" in body else _WILDCARDS["folders"]
    kind = "d" if pattern.endswith("/") else "[df]"
    return os.fsencode(kind + anchor + _TOKEN.sub(_translate_token, body.removeprefix("/")))


def _clue(pattern: str) -> str:
    """The longest plain text that a path must hold to match. Only ASCII is the same in text and in bytes."""
    tokens = _TOKEN.finditer(pattern.removeprefix("!").removesuffix("/").removeprefix("/"))
    plain = "".join(token["literal"] or "\0" for token in tokens)
    return max(re.split(r"[^\x01-\x7f]", plain), key=len)


class Rules:
    """The lines of an ignore file. The last one that matches decides."""

    def __init__(self, patterns: Iterable[str], *, ignore_case: bool = False) -> None:
        self._set = re2.Set.FullMatchSet(_OPTIONS)
        self._verdicts: list[bool] = []
        for pattern in patterns:
            try:
                self._set.Add(b"(?i)" * ignore_case + _translate(pattern.removeprefix("!")))
            except re2.error:
                continue  # As in git, a malformed pattern matches nothing.
            self._verdicts.append(not pattern.startswith("!"))
        try:
            self._set.Compile()
        except re2.error:
            raise Refusal(Code.TOO_LARGE, "There are too many globs or ignore patterns. Use fewer.") from None

    def verdict(self, path: str, *, is_folder: bool) -> bool | None:
        """True if a pattern matches this very entry, False if a `!` pattern does."""
        matches = self._set.Match(os.fsencode(("d" if is_folder else "f") + path))
        return self._verdicts[max(matches)] if matches else None


@lru_cache(maxsize=512)
def ignore_rules(data: bytes, ignore_case: bool) -> Rules:
    text = os.fsdecode(data).removeprefix("\ufeff")  # Git reads no other encoding here.
    lines = (_TRAILING_SPACE.sub("", line.removesuffix("\r")) for line in text.split("\n"))
    return Rules((line for line in lines if line and not line.startswith("#")), ignore_case=ignore_case)


class Globs:
    """Selects paths by gitignore-style globs with braces. A glob for a folder takes all that is in it."""

    def __init__(self, globs: Sequence[str], folder: str = "") -> None:
        """With `folder`, a glob that holds a slash is also tried from there."""
        try:
            expanded = [
                each
                for glob in globs
                for each in bracex.expand(glob, keep_escapes=True, limit=_MOST_EXPANSIONS)
            ]
        except (bracex.ExpansionLimitException, RecursionError):
            raise Refusal(
                Code.TOO_LARGE, f"A glob expands to over {_MOST_EXPANSIONS}. Simplify it."
            ) from None
        wanted = [glob.removeprefix("./") for glob in expanded if not glob.startswith("!")]
        unwanted = [glob[1:].removeprefix("./") for glob in expanded if glob.startswith("!")]
        if folder:
            lead = re.sub(r"([\\*?\[!])", r"\\\1", folder) + "/"
            for kind in (wanted, unwanted):
                kind += [lead + glob.removeprefix("/") for glob in kind if "/" in glob[:-1]]
        # One list, so that a path is matched once. An exclusion wins wherever it was written.
        self._rules = Rules([*wanted, *(f"!{glob}" for glob in unwanted)])
        self._wanted = wanted
        self._folders: dict[str, bool | None] = {"": None if wanted or not unwanted else True}

    def selects(self, path: str, *, is_folder: bool = False) -> bool:
        return bool(self._verdict(path, is_folder))

    def among(self, paths: Sequence[str]) -> list[str]:
        """The files that it selects. Looking for plain text rules most out before they are matched."""
        clues = {_clue(glob) for glob in self._wanted}
        if 0 < len(clues) <= _MOST_CLUES and all(clues):
            likely = [[path for path in paths if clue in path] for clue in clues]
            paths = likely[0] if len(likely) == 1 else list(filter(set().union(*likely).__contains__, paths))
        return [path for path in paths if self._verdict(path, False)]

    def _verdict(self, path: str, is_folder: bool) -> bool | None:
        folder = split(path)[0]
        if folder not in self._folders:
            for step in lineage(folder):  # Outermost first, so that depth costs no recursion.
                if step not in self._folders:
                    self._folders[step] = self._verdict(step, True)
        inherited = self._folders[folder]
        own = None if inherited is False else self._rules.verdict(path, is_folder=is_folder)
        return inherited if own is None else own
