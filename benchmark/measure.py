"""Runs one row: draws its jobs, gives every contender each of them, and keeps the right answers."""

import contextlib
from dataclasses import dataclass, field
from math import ceil

from benchmark.clients import Answer, ask_all_pages
from benchmark.contenders import FLOORS, Contenders
from benchmark.corpus import Corpus, Unsuited
from benchmark.rows import Job, Row


@dataclass
class Record:
    """One contender's right answers by round, and what was wrong with the others."""

    new: dict[int, Answer] = field(default_factory=dict)
    repeated: dict[int, Answer] = field(default_factory=dict)
    faults: dict[int, str] = field(default_factory=dict)


def draw_jobs(row: Row, corpus: Corpus, count: int) -> list[Job]:
    """No two alike, so a small corpus may yield fewer than asked, or none."""
    jobs: list[Job] = []
    for _ in range(count * 20):
        with contextlib.suppress(Unsuited):
            job = row.draw(corpus)
            if row.fixed:
                return [job] * count
            if row.cold or job.prepare or all(job.calls != other.calls for other in jobs):
                jobs.append(job)
        if len(jobs) == count:
            break
    return jobs


def measure(row: Row, corpus: Corpus, contenders: Contenders, rounds: int) -> dict[str, Record]:
    warm_ups = 0 if row.cold else 1
    jobs = draw_jobs(row, corpus, ceil(rounds * row.weight) + warm_ups)
    records: dict[str, Record] = {}
    for number, job in enumerate(jobs, -warm_ups):
        # A new order in every round spreads the machine's other load, and the gain of going second.
        for name in corpus.random.sample(list(job.calls), len(job.calls)):
            answers = _turn(row, job, contenders, name)
            if number >= 0:
                _keep(row, job, name, number, answers, records.setdefault(name, Record()))
    if any(job.prepare for job in jobs):
        corpus.settle()
    return records


def _turn(row: Row, job: Job, contenders: Contenders, name: str) -> list[Answer]:
    if row.cold:
        contenders.stop(name)
    client, call = contenders[name], job.calls[name]
    if job.prepare:
        job.prepare()
    if name in job.lead_in:
        call = job.lead_in[name](client)
    times = 1 if row.cold or row.fixed or row.once else 2
    return [ask_all_pages(client, call) if job.all_pages else client.ask(call) for _ in range(times)]


def _keep(row: Row, job: Job, name: str, number: int, answers: list[Answer], record: Record) -> None:
    for answer in answers:
        if answer.failed:
            fault = f"failed with {answer.text[-200:]!r}"
        else:
            fault = "" if name in FLOORS else job.check(answer.text)
        if fault:
            call = job.calls[name]
            record.faults[number] = f"{fault} for {str(call.arguments or call.words)[:300]}"
            return
    if not row.fixed:
        record.new[number] = answers[0]
    if not (row.cold or row.once):
        record.repeated[number] = answers[-1]
