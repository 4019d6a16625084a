"""Which paths no tool may touch, judged by name alone."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from repogate.errors import Code, Refusal
from repogate.workspace.globs import Globs
from repogate.workspace.paths import is_within, join, show, split

_SECRET_FOLDERS = frozenset({".git", ".ssh", ".aws", ".gnupg", ".kube"})
_SECRET_NAMES = _SECRET_FOLDERS | {
    *(".envrc", ".npmrc", ".pypirc", ".netrc", "_netrc", ".git-credentials", ".pgpass"),
    *("authorized_keys", "authorized_keys2"),
}
_SECRET_ENDINGS = (".env", ".pem", ".key", ".p12", ".pfx", ".jks", ".keystore")
_KEY_NAMES = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_TEMPLATE_ENDINGS = (".example", ".sample", ".template", ".dist")
_SOURCE_ENDINGS = (
    *(".py", ".pyi", ".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts", ".vue", ".svelte"),
    *(".go", ".rs", ".java", ".kt", ".scala", ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".cs", ".swift"),
    *(".rb", ".php", ".ex", ".exs", ".erl", ".hs", ".ml", ".clj", ".dart", ".lua", ".zig"),
)
_SIGNS = (*_SECRET_NAMES, *_SECRET_ENDINGS, *_KEY_NAMES, ".tfstate", "config.json")
_VAULTS = frozenset({"secrets", "credentials"})
_INVISIBLE = re.compile("[\u200c-\u200f\u202a-\u202e\u206a-\u206f\ufeff]")  # HFS+ skips these in a name.


def fold(path: str) -> str:
    """One spelling for all that some file system would take for the same name."""
    if path.isascii():
        return path.lower()
    return unicodedata.normalize("NFC", _INVISIBLE.sub("", unicodedata.normalize("NFD", path)).casefold())


def is_git_folder(holds: Callable[[str], bool]) -> bool:
    """Git's own test, so that a git folder is known under any name."""
    return holds("HEAD") and (holds("commondir") or (holds("objects") and holds("refs")))


def looks_installed(name: str, holds: Callable[[str], bool]) -> bool:
    """Whether a folder, if git ignores it, is a dependency folder."""
    return name in ("node_modules", "vendor") or holds("pyvenv.cfg")


def denial(path: str) -> Refusal:
    return Refusal(
        Code.PATH_DENIED,
        f"{show(path) or 'The root'} may hold secrets, or the operator has hidden it. Work without it.",
    )


def _is_secret_name(name: str) -> bool:
    if name in _SECRET_NAMES or name.endswith(_SECRET_ENDINGS):
        return True
    if name.startswith(".env.") or ".tfstate" in name:
        return not name.endswith(_TEMPLATE_ENDINGS)
    return name.startswith(_KEY_NAMES) and not name.endswith(_TEMPLATE_ENDINGS + _SOURCE_ENDINGS)


class Policy:
    def __init__(
        self, deny: Sequence[str] = (), allow: Sequence[str] | None = None, hidden: Iterable[str] = ()
    ) -> None:
        """`hidden` are literal paths: our own config, state and cache, where they lie inside the root."""
        self._deny = Globs([fold(glob) for glob in deny]) if deny else None
        self._allow = None if allow is None else Globs([fold(glob) for glob in allow])
        self._hidden = [fold(path) for path in hidden]
        self._folder = lru_cache(maxsize=1 << 15)(self._judge_folder)

    def denies_folder(self, path: str) -> bool:
        """Whether all that is in the folder is denied, whatever its name."""
        return self._folder(fold(path))[0]

    def denies(self, path: str) -> bool:
        """For anything but a folder."""
        path = fold(path)
        folder, _, name = path.rpartition("/")
        closed, in_vault = self._folder(folder)
        return (
            closed
            or _is_secret_name(name)
            or (in_vault and not name.endswith(_SOURCE_ENDINGS + _TEMPLATE_ENDINGS))
            or (name == "config.json" and split(folder)[1] == ".docker")
            or path in self._hidden
            or (self._deny is not None and self._deny.selects(path))
            or (self._allow is not None and not self._allow.selects(path))
        )

    def is_ours(self, path: str) -> bool:
        """Git's or repogate's own, which not even `sandbox.expose` shows."""
        path = fold(path)
        return ".git" in path.split("/") or any(is_within(path, hidden) for hidden in self._hidden)

    def denied_among(self, folder: str, names: Sequence[str]) -> set[str]:
        """`denies` for the files of one folder, most of which hold nothing that looks like a secret."""
        is_plain = not (self._deny or self._allow or self._hidden or any(self._folder(fold(folder))))
        if is_plain:
            all_names = fold("/".join(names))
            if not any(sign in all_names for sign in _SIGNS):
                return set()
        return {name for name in names if self.denies(join(folder, name))}

    def _judge_folder(self, folder: str) -> tuple[bool, bool]:
        """Whether all in it is denied, and whether it is or lies in a folder named for secrets."""
        names = folder.split("/")
        closed = (
            any(name in _SECRET_FOLDERS or name == ".env" for name in names)
            or any(is_within(folder, hidden) for hidden in self._hidden)
            or bool(folder and self._deny and self._deny.selects(folder, is_folder=True))
        )
        return closed, not _VAULTS.isdisjoint(names)
