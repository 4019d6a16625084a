"""run_command, get_job, list_jobs and cancel_job."""

from collections.abc import Callable
from dataclasses import dataclass

from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveFloat, PositiveInt

from repogate.access import Caller, Permission
from repogate.deadline import Stopped, seconds_left
from repogate.errors import Code, Refusal, did_you_mean
from repogate.run.commands import check_arguments
from repogate.run.order import Order
from repogate.run.output import Output
from repogate.run.store import Job, State
from repogate.snapshot.commit import Commit
from repogate.tools.job_report import JobReport, Stream, Window, headline, line_test, report
from repogate.tools.site import Site, needed_for_job
from repogate.tools.tool import Arguments, Call, Ref, Result, tool
from repogate.tools.wording import clipped
from repogate.workspace.paths import show

_LONGEST_WAIT = 45


def _wait(call: Call, job: Job, seconds: float, is_enough: Callable[[], bool] = lambda: False) -> Job:
    return call.site.runner.wait(job, min(seconds, _LONGEST_WAIT, seconds_left() - 0.5), is_enough)


def project_of(site: Site, caller: Caller, job: Job) -> str | None:
    """The job's project, if today's config and the caller's scope let it see the job."""
    needed = needed_for_job(at_ref=bool(job.ref))
    for alias, rights in site.rights(caller).items():
        project = site.settings.projects[alias]
        if project.root == job.root and job.command in project.commands and needed <= rights:
            return alias
    return None


def find_job(site: Site, caller: Caller, job_id: str) -> Job:
    job = site.runner.store.find(job_id.strip())
    if job is None or project_of(site, caller, job) is None:
        raise Refusal(
            Code.NOT_FOUND, f"There is no job {clipped(show(job_id), 40)}. See list_jobs, or repogate jobs."
        )
    return job


class RunCommand(Arguments):
    command: str = Field(description="A name from get_project")
    args: list[str] = Field([], description="Appended to the command; no shell")
    cwd: str = ""
    ref: Ref = None
    timeout_seconds: PositiveFloat | None = None
    wait_seconds: NonNegativeFloat = Field(40, description=f"Default 40, at most {_LONGEST_WAIT}")


@tool(Permission.RUN)
def run_command(call: Call, args: RunCommand) -> JobReport:
    """Run the project's tests, build or other named command, sandboxed. Gives its result, or a job to wait for."""
    project, site, caller = call.project, call.site, call.caller
    commands = project.settings.commands
    if (command := commands.get(args.command)) is None:
        known = f"There are: {', '.join(commands)}." if commands else "The operator has configured none."
        hint = did_you_mean(args.command, commands)
        raise Refusal(
            Code.COMMAND_NOT_ALLOWED, f"There is no command {clipped(show(args.command), 60)}.{hint} {known}"
        )
    check_arguments(command, args.args, site.settings.limits)
    if args.ref and not project.settings.sandbox.enabled:
        raise Refusal(
            Code.SANDBOX_UNAVAILABLE, "A ref needs the sandbox, and sandbox.enabled is false. Leave it out."
        )
    snapshot = call.snapshot(args.ref)
    cwd, is_folder = snapshot.locate(args.cwd)
    if not is_folder:
        raise Refusal(Code.INVALID_ARGUMENT, f"cwd {show(cwd)} is a file. Name a folder.")

    def may_write() -> bool:
        site.refresh()
        today = site.settings.projects.get(project.alias)
        if today is None or today.root != project.settings.root:
            return False
        return Permission.WRITE in call.rights & caller.rights_in(project.alias, today.permissions)

    order = Order(
        site.settings,
        project.settings,
        project.worktree,
        project.surveyor,
        project.engine,
        args.command,
        args.args,
        cwd,
        snapshot if isinstance(snapshot, Commit) else None,
        min(command.timeout_seconds, args.timeout_seconds or command.timeout_seconds),
        may_write,
    )
    job = site.runner.start(order, caller.name)
    try:
        job = _wait(call, job, args.wait_seconds)
    except Stopped:  # The caller never learns the id.
        site.runner.store.ask_to_cancel(job)
        raise
    if job.error:
        code, _, message = job.error.partition(": ")
        raise Refusal(Code(code), message)
    return report(call, job, Window())


class GetJob(Arguments):
    job_id: str
    wait_seconds: NonNegativeFloat | None = Field(
        None, description=f"Wait for the job to end; at most {_LONGEST_WAIT}"
    )
    until: str | None = Field(None, description="Wait only for a line that matches this regex")
    grep: str | None = Field(None, description="Show only lines that match this regex")
    stream: Stream = "both"
    offset: NonNegativeInt | None = Field(None, description="Output from this byte on")
    end: NonNegativeInt | None = Field(None, description="Output up to this byte")


@tool(Permission.RUN, takes_project=False, only_looks=True)
def get_job(call: Call, args: GetJob) -> JobReport:
    """A job's state and output."""
    job, searched = find_job(call.site, call.caller, args.job_id), args.offset or 0
    matches = line_test(args.until) if args.until else None

    def has_come() -> bool:
        nonlocal searched
        if matches is None:
            return False
        output = Output(call.site.runner.store.folder(job.id))
        blocks = [output.unfinished, *(block for _, block in output.blocks(searched, output.size))]
        searched = max(searched, output.size)
        return any(map(matches, blocks))

    seconds = 40 if args.wait_seconds is None and args.until else args.wait_seconds or 0
    job = _wait(call, job, seconds, has_come)
    is_page = bool(args.grep) or (args.offset is not None and not seconds)
    return report(call, job, Window(args.offset or 0, args.end, args.stream, args.grep, is_page))


@dataclass
class ListedJob:
    job_id: str
    project: str
    command: str
    state: State
    exit_code: int | None
    summary: str


@dataclass(kw_only=True)
class Jobs(Result):
    jobs: list[ListedJob]

    def render(self) -> str:
        has_several = len({job.project for job in self.jobs}) > 1
        lines = (f"{job.summary} ({job.project})" if has_several else job.summary for job in self.jobs)
        return "\n".join(lines) or "No jobs."


class ListJobs(Arguments):
    project: str | None = None
    limit: PositiveInt = Field(10, description="Default 10")


@tool(Permission.RUN, takes_project=False, only_looks=True)
def list_jobs(call: Call, args: ListJobs) -> Jobs:
    """Recent jobs, newest first."""
    if args.project and args.project not in call.site.rights(call.caller):
        raise Refusal(Code.PROJECT_NOT_FOUND, "There is no such project. See list_projects.")
    jobs = [
        ListedJob(job.id, alias, job.command, job.state, job.exit_code, headline(job))
        for job in call.site.runner.store.recent()
        if (alias := project_of(call.site, call.caller, job)) and args.project in (None, "", alias)
    ]
    shown = jobs[: min(args.limit, call.budget // 120)]
    older = len(jobs) - len(shown)
    return Jobs(jobs=shown, notes=[f"{older} older ones are not shown."] if older else [])


class CancelJob(Arguments):
    job_id: str


@tool(Permission.RUN, takes_project=False)
def cancel_job(call: Call, args: CancelJob) -> JobReport:
    """End a job and all its processes. What it changed is dropped."""
    job = find_job(call.site, call.caller, args.job_id)
    if not job.is_over:
        call.site.runner.store.ask_to_cancel(job)
    job = _wait(call, job, 10)
    return report(call, job, Window(Output(call.site.runner.store.folder(job.id)).size))
