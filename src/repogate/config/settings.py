"""Every config key, with its type and default."""

import codecs
from typing import Annotated, Self

from pydantic import (
    AfterValidator,
    Field,
    NonNegativeInt,
    PositiveInt,
    model_validator,
)

from repogate.access import READ_ONLY, Permission, in_order, lacking_read
from repogate.config.commands import CommandSettings, SandboxSettings
from repogate.config.remote import HttpSettings, SyncSettings
from repogate.config.table import HostPath, Table
from repogate.host_paths import canonical

MIB = 1024 * 1024
ALIAS_PATTERN = "[A-Za-z0-9_-]+"


def _text_encoding(name: str) -> str:
    try:
        keeps_ascii = "a\n".encode(name) == b"a\n"
    except LookupError:
        raise ValueError("is no known encoding; use a name such as shift_jis, gbk or cp1251") from None
    if not keeps_ascii:
        raise ValueError("must be a superset of ASCII; UTF-16 and UTF-32 are recognised by their BOM")
    return codecs.lookup(name).name


def _consistent(permissions: frozenset[Permission]) -> frozenset[Permission]:
    if needy := in_order(lacking_read(permissions)):
        raise ValueError(f'has "{needy[0]}", which needs "read" too; add it')
    return permissions


Alias = Annotated[str, Field(pattern=f"^{ALIAS_PATTERN}$")]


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
    command_args: PositiveInt = 64
    command_arg_chars: PositiveInt = 4096
    command_args_chars: PositiveInt = 16_384
    jobs_running: PositiveInt = 4
    jobs_queued: NonNegativeInt = 16
    job_output_bytes: PositiveInt = 16 * MIB
    jobs_kept: PositiveInt = 200
    index_bytes: PositiveInt = 1024 * MIB
    http_body_bytes: PositiveInt = 16 * MIB
    http_open_body_bytes: PositiveInt = 16 * 1024
    http_requests: PositiveInt = 64
    http_sessions: PositiveInt = 1000
    http_idle_seconds: float = Field(1800, gt=0)
    refresh_grace_seconds: float = Field(30, ge=0)


class IndexSettings(Table):
    enabled: bool = True
    background: bool = True
    min_files: PositiveInt = 100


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
    mask_keys: bool = True
    hard_links: bool = False
    nested_mounts: bool = False
    trusted_git_dirs: tuple[HostPath, ...] = ()
    commands: dict[Annotated[str, Field(pattern=r"^[A-Za-z0-9_:.-]+$")], CommandSettings] = Field(
        default_factory=dict
    )
    sandbox: SandboxSettings = Field(default_factory=SandboxSettings)
    sync: SyncSettings | None = None

    @model_validator(mode="after")
    def _check_commands(self) -> Self:
        for name, command in self.commands.items():
            if unknown := [step for step in command.setup if step not in self.commands]:
                raise ValueError(
                    f"has commands.{name}.setup naming {unknown[0]}, which is no command; add it"
                )
        root = canonical(self.root)
        if any(root.is_relative_to(canonical(path)) for path in self.sandbox.write):
            raise ValueError("has a sandbox.write folder that holds the project; name a narrower one")
        return self


class Settings(Table):
    server: ServerSettings = Field(default_factory=ServerSettings)
    http: HttpSettings = Field(default_factory=HttpSettings)
    index: IndexSettings = Field(default_factory=IndexSettings)
    limits: Limits = Field(default_factory=Limits)
    audit: AuditSettings = Field(default_factory=AuditSettings)
    projects: dict[Alias, ProjectSettings] = Field(default_factory=dict)

    def secret_variables(self) -> list[str]:
        """Of the environment: no command gets these."""
        return [each.sync.token_env for each in self.projects.values() if each.sync and each.sync.token_env]
