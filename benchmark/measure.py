"""Runs one row: draws its jobs, gives every contender each of them, and keeps the right answers."""

import contextlib
from collections.abc import Container
from math import ceil

from benchmark.clients import START, TOOL_LIST, Answer, ask_all_pages
from benchmark.contenders import CLI, FFF, FLOORS, HTTP, OURS, REPOGATES, Contenders
from benchmark.corpus import Corpus, Unsuited
from benchmark.jobs import Job, Row
from benchmark.results import Record, Sample

REPEATS = "repeated calls"
# Seconds that a row may spend on each of these, which then sits out the remaining jobs.
ALLOWANCE = {HTTP: 1.5, CLI: 0.5, REPEATS: 1.5}


def draw_jobs(row: Row, corpus: Corpus, count: int) -> list[Job]:
    """No two alike, so a small corpus may yield fewer than asked, or none."""
    jobs: list[Job] = []
    for _ in range(count * 20):
        with contextlib.suppress(Unsuited):
            job = row.draw(corpus)
            if row.fixed:
                return [job] * count
            if row.cold or job.prepare or job.lead_in or all(job.calls != other.calls for other in jobs):
                jobs.append(job)
        if len(jobs) == count:
            break
    return jobs


def measure(
    row: Row, corpus: Corpus, contenders: Contenders, rounds: int, among: Container[str]
) -> dict[str, Record]:
    warm_ups = 0 if row.cold else 1
    jobs = draw_jobs(row, corpus, ceil(rounds * row.weight) + warm_ups)
    changes_files = any(job.prepare for job in jobs)
    if changes_files:
        contenders.stop(FFF)  # It would index each change while another contender is timed.
    if row.indexed and jobs:
        contenders.wait_for_index()
    records: dict[str, Record] = {}
    left = {name: seconds * row.allowance for name, seconds in ALLOWANCE.items()}
    for number, job in enumerate(jobs, -warm_ups):
        further = [
            name for name in _further_interfaces(row, job) if left[name] > 0 and (number >= 0 or name != CLI)
        ]
        names = [name for name in (*job.calls, *further) if name in among]
        # A new order in every round spreads the machine's other load, and the gain of going second.
        for name in corpus.random.sample(names, len(names)):
            record = records.setdefault(name, Record())
            if row.cold:
                contenders.stop(name)
            answers = _turn(row, job, contenders, name, may_repeat=number >= 0 and left[REPEATS] > 0)
            if number >= 0:
                _keep(row, job, name, number, answers, record)
                left[name] = left.get(name, 0) - answers[0].seconds
                left[REPEATS] -= sum(answer.seconds for answer in answers[1:])
            if (row.cold or number == len(jobs) - warm_ups - 1) and name in contenders.running:
                record.peak = max(record.peak, contenders[name].peak())
            if row.cold:
                contenders.stop(name)  # With any build that it has begun.
    if changes_files:
        corpus.settle()
    return {name: record for name, record in records.items() if record.counted or record.faults}


def _further_interfaces(row: Row, job: Job) -> tuple[str, ...]:
    if row.only_stdio or OURS not in job.calls:
        return ()
    return (HTTP,) if job.calls[OURS].tool in (START, TOOL_LIST) else (HTTP, CLI)


def _turn(row: Row, job: Job, contenders: Contenders, name: str, may_repeat: bool) -> list[Answer]:
    call = job.calls.get(name) or job.calls[OURS]
    ask = job.asks.get(name) or (ask_all_pages if job.all_pages else lambda client, call: client.ask(call))
    repeats = name in REPOGATES and name in job.calls and not (row.cold or row.fixed or row.once)
    try:
        client = contenders[name]
        if job.prepare:
            job.prepare()
        if job.lead_in and name in REPOGATES:
            # A command that `repogate call` starts would end with it.
            call = job.lead_in(contenders[OURS] if name == CLI else client)
        return [ask(client, call) for _ in range(2 if repeats and may_repeat else 1)]
    except (RuntimeError, OSError) as error:  # A server that has died costs only its own answer.
        contenders.stop(name)
        return [Answer(0, str(error), failed=True)]


def _keep(row: Row, job: Job, name: str, number: int, answers: list[Answer], record: Record) -> None:
    for answer in answers:
        if answer.failed:
            fault = f"failed with {answer.text[-200:]!r}"
        else:
            fault = "" if name in FLOORS else job.check(answer.text)
        if fault:
            call = job.calls.get(name) or job.calls[OURS]
            record.faults[number] = f"{fault} for {str(call.arguments or call.words)[:300]}"
            return
    parts = [record.repeated] if row.fixed else [record.new, record.repeated]
    for part, answer in zip(parts, answers, strict=False):
        part[number] = Sample(
            seconds=answer.seconds,
            characters=len(answer.text),
            calls=answer.calls,
            disk_bytes=answer.disk_bytes,
        )
