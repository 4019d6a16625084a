"""Every config key, with its type and default."""

import codecs
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, PositiveInt, ValidationInfo

from repogate.access import NEED_READ, READ_ONLY, Permission, in_order

MIB = 1024 * 1024
ALIAS_PATTERN = "[A-Za-z0-9_-]+"


def _host_path(path: Path, info: ValidationInfo) -> Path:
    if path.parts[:1] == ("~",) and info.context:
        path = Path(info.context["home"], *path.parts[1:])
    if not path.is_absolute() or "\0" in str(path):
        raise ValueError("must be an absolute path, or start with ~/")
    return path


def _text_encoding(name: str) -> str:
    try:
        keeps_ascii = "a\n".encode(name) == b"a\n"
    except LookupError:
        raise ValueError("is no known encoding; use a name such as shift_jis, gbk or cp1251") from None
    if not keeps_ascii:
        raise ValueError("must be a superset of ASCII; UTF-16 and UTF-32 are recognised by their BOM")
    return codecs.lookup(name).name


def _consistent(permissions: frozenset[Permission]) -> frozenset[Permission]:
    if Permission.READ not in permissions and (needy := in_order(permissions & NEED_READ)):
        raise ValueError(f'has "{needy[0]}", which needs "read" too; add it')
    return permissions


HostPath = Annotated[Path, AfterValidator(_host_path)]
Alias = Annotated[str, Field(pattern=f"^{ALIAS_PATTERN}$")]


class Table(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)


class ServerSettings(Table):
    structured: bool = False
    watch: bool = True
    reply_chars: int = Field(20_000, ge=1000)


class Limits(Table):
    call_seconds: float = Field(45, gt=0)
    query_chars: PositiveInt = 2000
    paths_per_call: PositiveInt = 500
    file_bytes: PositiveInt = 32 * MIB
    content_bytes: PositiveInt = 8 * MIB
    change_bytes: PositiveInt = 256 * MIB
    history_bytes: PositiveInt = 1024 * MIB
    history_days: float = Field(30, gt=0)


class AuditSettings(Table):
    paths: bool = False


class ProjectSettings(Table):
    root: HostPath
    description: str = ""
    permissions: Annotated[frozenset[Permission], AfterValidator(_consistent)] = READ_ONLY
    deny: tuple[str, ...] = ()
    allow: tuple[str, ...] | None = None
    test_files: tuple[str, ...] = ()
    encoding: Annotated[str, AfterValidator(_text_encoding)] | None = None
    unprotect: tuple[str, ...] = ()
    hard_links: bool = False
    nested_mounts: bool = False
    trusted_git_dirs: tuple[HostPath, ...] = ()


class Settings(Table):
    server: ServerSettings = Field(default_factory=ServerSettings)
    limits: Limits = Field(default_factory=Limits)
    audit: AuditSettings = Field(default_factory=AuditSettings)
    projects: dict[Alias, ProjectSettings] = {}
