"""Carrying out a plan: reuse what is stored, run the rest, and store each result as it arrives."""

import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from pathlib import Path

import joblib

from milrun.core.budget import budget
from milrun.core.device import CPU
from milrun.core.errors import InputError
from milrun.experiment.run.plan import Plan
from milrun.experiment.run.trial import Job, TrialRecord
from milrun.experiment.run.workers import run_locally, run_on_cluster
from milrun.experiment.store.database import STORE_NAME, Store, open_store
from milrun.experiment.store.records import OK, Run

_WORKERS_ON_A_DEVICE = 4  # each takes a share of its memory, and a few keep it busy


def execute(
    plan: Plan,
    folder: Path,
    workers: int | None = None,
    scheduler: str | None = None,
    borrow_from: Iterable[Path] = (),
    on_progress: Callable[[int, int], None] = lambda done, total: None,
    device: str | None = None,
) -> Run:
    """Run the plan's missing trials in `folder`, which the caller has locked.

    Trials that the folders `borrow_from` have already run are copied. `on_progress` gets the number of trials
    that have been run, and the number to run.
    """
    start, cores = time.perf_counter(), joblib.cpu_count()
    workers = workers or (cores if device in (None, CPU) else min(cores, _WORKERS_ON_A_DEVICE))
    keys = {row["key"] for row in plan.trials if "key" in row}
    with open_store(folder) as store:
        store.set_plan(plan.info, plan.trials)
        missing = keys - {key for key, _ in _reusable(store, keys)}
        for other in borrow_from:
            borrowed = _borrow(other, missing)
            store.add(borrowed)
            missing -= borrowed.keys()
        done = peak_bytes = 0
        on_progress(done, len(missing))
        if jobs := [replace(job, device=device) for job in _jobs_for(plan.jobs, missing)]:
            send = partial(run_on_cluster, address=scheduler) if scheduler else partial(run_locally, workers=workers)
            with closing(send(jobs, plan.datasets)) as results:  # which stops the workers if this loop ends early
                for records, worker_bytes in results:
                    store.add(records)
                    done, peak_bytes = done + len(records), max(peak_bytes, worker_bytes)
                    on_progress(done, len(missing))
        timing = {
            "wall_seconds": round(time.perf_counter() - start, 1),
            "jobs": None if scheduler else workers,
            "device": device or CPU,
            "computed": done,
            "reused": len(keys) - done,
            "peak_worker_bytes": peak_bytes,
        }
        store.set_plan(plan.info | {"timing": timing}, plan.trials)
        run = store.last_run()
    assert run is not None
    return run


def _reusable(store: Store, keys: set[str]) -> Iterator[tuple[str, TrialRecord]]:
    """The trials with these keys that succeeded. A record that names a memory budget holds only under that budget."""
    for key, record in store.records(keys):
        if record.get("status") == OK and record.get("memory", budget()) == budget():
            yield key, record


def _borrow(folder: Path, keys: set[str]) -> dict[str, TrialRecord]:
    """What another run has of the trials with these keys. Its faults are no reason to stop this one."""
    if keys and (folder / STORE_NAME).is_file():
        try:
            with open_store(folder, writing=False) as store:
                return dict(_reusable(store, keys))
        except InputError as error:
            warnings.warn(f"no trials are reused from {folder}: {error}", stacklevel=1)
    return {}


def _jobs_for(jobs: list[Job], keys: set[str]) -> list[Job]:
    """The jobs cut down to the trials with these keys. A trial that the plan lists twice is run once."""
    unclaimed, remaining = set(keys), []
    for job in jobs:
        if recipes := {key: recipe for key, recipe in job.recipes.items() if key in unclaimed}:
            unclaimed.difference_update(recipes)
            remaining.append(replace(job, recipes=recipes))
    return remaining
