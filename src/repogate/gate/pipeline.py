"""The gate: the only caller of a tool. No tool checks a permission, audits or maps an exception."""

import logging
import re
import time
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, cast

from repogate.access import Caller, Permission
from repogate.audit.record import Record
from repogate.deadline import Deadline, Stopped
from repogate.errors import Code, PartlyDone, Refusal, did_you_mean
from repogate.gate.arguments import validate
from repogate.gate.reply import Reply, budget_for, compact_json, failure, success
from repogate.gate.schema import Schema, input_schema, output_schema
from repogate.tools.prompts import PROMPTS, Prompt
from repogate.tools.registry import TOOLS
from repogate.tools.site import Site
from repogate.tools.tool import Call, Tool
from repogate.tools.wording import clipped
from repogate.workspace.paths import show

_log = logging.getLogger("repogate")
_HALF_A_CHARACTER = re.compile("[\ud800-\udfff]")
Rights = dict[str, frozenset[Permission]]


@dataclass(frozen=True)
class ListedTool:
    name: str
    description: str
    permission: Permission | None
    acts: bool
    input_schema: Schema
    output_schema: Schema | None


class Gate:
    def __init__(self, site: Site) -> None:
        self.site = site

    def tools(self, caller: Caller) -> list[ListedTool]:
        self.site.refresh()
        rights = self.site.rights(caller)
        return [self._listed(tool, rights) for tool in _granted(rights)]

    def prompts(self, caller: Caller) -> list[Prompt]:
        self.site.refresh()
        rights = self.site.rights(caller)
        usable = []
        for prompt in PROMPTS.values():
            if aliases := [alias for alias, held in rights.items() if prompt.needs <= held]:
                project = {"project": f"One of: {', '.join(aliases)}"} if len(rights) > 1 else {}
                usable.append(replace(prompt, arguments={**prompt.arguments, **project}))
        return usable

    def call(
        self, caller: Caller, name: str, sent: Mapping[str, Any], deadline: Deadline | None = None
    ) -> Reply:
        """Never raises. Cancelling `deadline` from another thread stops the work."""
        deadline = (deadline or Deadline()).within(self.site.settings.limits.call_seconds)
        reply, record = self._answer(caller, name, sent, deadline)
        self.site.audit.write(record)
        return reply

    def call_at_once(self, caller: Caller, name: str, sent: Mapping[str, Any]) -> Reply | None:
        """For an event loop: a hop to a thread costs more than reading a small file.

        None, with no effect, for any call that reaches a checkpoint, as all loops and waits do.
        """
        if name != "read_file":
            return None
        reply, record = self._answer(caller, name, sent, Deadline().within(-1))
        if record.outcome == Code.TIMEOUT:
            return None
        self.site.audit.write(record)
        return reply

    def close(self) -> None:
        self.site.close()

    def _answer(
        self, caller: Caller, name: str, sent: Mapping[str, Any], deadline: Deadline
    ) -> tuple[Reply, Record]:
        started = time.perf_counter()
        settings, record = self.site.settings, Record(caller.name)
        try:
            with deadline:
                reply = self._run(caller, name, dict(sent), record)
        except (Exception, Stopped) as error:
            refusal = _as_refusal(error, settings.limits.call_seconds)
            is_write = name in TOOLS and TOOLS[name].permission is Permission.WRITE
            if is_write and not isinstance(error, PartlyDone):
                joint = "// " if refusal.message.endswith("\n") else " "
                message = clipped(refusal.message, settings.server.reply_chars - 50)
                refusal = Refusal(refusal.code, f"{message}{joint}Nothing was changed.")
            record.outcome = "cancelled" if deadline.cancelled else refusal.code
            reply = failure(refusal, settings.server.reply_chars)
        record.duration_ms = round((time.perf_counter() - started) * 1000, 2)
        record.reply_chars = len(reply.text)
        return reply, record

    def _run(self, caller: Caller, name: str, sent: dict[str, Any], record: Record) -> Reply:
        self.site.refresh()
        settings, rights = self.site.settings, self.site.rights(caller)
        record.request_chars = len(request_text := compact_json(sent))
        if (tool := TOOLS.get(name)) is None:
            hint = did_you_mean(name, (each.name for each in _granted(rights)))
            raise Refusal(
                Code.UNKNOWN_TOOL, f"There is no tool {clipped(show(name), 60)}.{hint} See the tool list."
            )
        record.tool = name
        if not request_text.isascii() and _HALF_A_CHARACTER.search(request_text):
            raise Refusal(
                Code.INVALID_ARGUMENT, "An argument holds a lone surrogate, which is no character. Remove it."
            )
        named = sent.pop("project", None) if tool.takes_project else None
        alias = record.project = _choose_project(named, rights) if tool.takes_project else None
        held = rights[alias] if alias else frozenset[Permission]().union(*rights.values())
        _require(tool.permission, held, name)
        args = validate(tool.arguments, sent, settings.limits)
        if getattr(args, "ref", None):
            _require(Permission.GIT, held, "A ref")
        request = ({"project": alias} if named else {}) | args.model_dump(exclude_unset=True)
        if settings.audit.paths:
            record.paths = args.named_paths()
        if tool.acts:
            self._record_attempt(record)
        budget = budget_for(record.request_chars, settings.server.reply_chars)
        result = tool.run(Call(self.site, caller, name, request, alias, held, budget), args)
        kind = tool.result if settings.server.structured else None
        return success(result, request, settings.server.reply_chars, kind)

    def _record_attempt(self, record: Record) -> None:
        if not self.site.audit.write(replace(record, outcome="attempt"), durable=True):
            raise Refusal(
                Code.AUDIT_UNAVAILABLE,
                f"The audit log cannot be written ({self.site.audit.problem}), so only reads are served. "
                "The operator can run repogate doctor.",
            )

    def _listed(self, tool: Tool[Any, Any], rights: Rights) -> ListedTool:
        schema = input_schema(cast(type, tool.arguments))
        if tool.takes_project and len(rights) > 1:
            schema = schema | {
                "properties": {"project": {"type": "string"}} | schema["properties"],
                "required": ["project", *schema.get("required", [])],
            }
        published = output_schema(tool.result) if self.site.settings.server.structured else None
        return ListedTool(tool.name, tool.description, tool.permission, tool.acts, schema, published)


def _granted(rights: Rights) -> list[Tool[Any, Any]]:
    held = {None}.union(*rights.values())
    return [tool for tool in TOOLS.values() if tool.permission in held]


def _choose_project(named: object, rights: Rights) -> str:
    if not named and len(rights) == 1:
        return next(iter(rights))
    if str(named) in rights and named is not None:
        return str(named)
    choices = f"Choose from: {', '.join(rights)}." if rights else "None is open to you."
    if not named and rights:
        raise Refusal(Code.INVALID_ARGUMENT, f"project is required, as several are served. {choices}")
    raise Refusal(Code.PROJECT_NOT_FOUND, f"There is no such project. {choices}")


def _require(permission: Permission | None, held: frozenset[Permission], what: str) -> None:
    if permission and permission not in held:
        raise Refusal(
            Code.PERMISSION_DENIED,
            f'{what} needs the "{permission}" permission, which you lack here. The operator can add it to the '
            "project's permissions, as with repogate init --permission.",
        )


def _as_refusal(error: BaseException, seconds: float) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, Stopped):
        return Refusal(
            Code.TIMEOUT,
            f"The call was stopped after {seconds:g} s (limits.call_seconds). Ask for less at once.",
        )
    _log.error("A call failed", exc_info=error)
    return Refusal(Code.INTERNAL, "The server failed; its standard error has the cause. Tell the operator.")
