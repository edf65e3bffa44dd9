"""Running jobs on a Dask cluster, which need share no file system with this machine."""

import logging
import pickle
import warnings
from collections.abc import Generator, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.experiment.config.plug_ins import import_plug_in, is_import_path
from milrun.experiment.run.local import WORKER_DIED, Outcome, run_on_one_thread
from milrun.experiment.run.trial import Job, failure

_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 120  # a busy scheduler is slow to answer, and a frozen one never does
_QUIET_SECONDS = 3.0  # without a result, after which the scheduler is asked for its workers
_IN_FLIGHT = 5000


def _hold(dataset: Dataset) -> Dataset:
    return dataset


def _run_packed(job: bytes, kind: str, folder: Path, dataset: Dataset) -> Outcome:
    """Unpack a job inside its task: Dask would stop a worker that could not import a user's protocol."""
    if is_import_path(kind):
        import_plug_in(kind, folder)
    return run_on_one_thread(pickle.loads(job), dataset)


def run_on_cluster(jobs: list[Job], datasets: dict[str, Dataset], address: str) -> Generator[Outcome, None, None]:
    """Each job's outcome, as the workers of the scheduler at `address` finish it."""
    with _connected(address) as client:
        try:
            yield from _outcomes(client, jobs, datasets, address)
        except Exception as error:
            # Dask raises a bare Exception for a call made while it tries to reconnect.
            if client.status == "running" and not isinstance(error, OSError | CancelledError):
                raise
            raise InputError(
                f"lost the Dask scheduler at {address}; finished trials are stored, and the same command resumes"
            ) from error


@contextmanager
def _connected(address: str) -> Iterator[Any]:
    try:
        from distributed import Client
    except ImportError:
        raise InputError("--scheduler needs Dask: install milrun with its `cluster` extra") from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
    # Dask logs a lost connection with tracebacks, from a thread that may outlast the client.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    try:
        yield client
    finally:
        with suppress(OSError, CancelledError):
            client.close(timeout=_CONNECT_SECONDS)


def _outcomes(client: Any, jobs: list[Job], datasets: dict[str, Dataset], address: str) -> Iterator[Outcome]:
    # Each dataset is made the result of a Dask task, so a worker fetches it once. The scheduler can make a
    # result again when its workers die, which it cannot do for data sent with `scatter`.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        held = {name: client.submit(_hold, datasets[name], pure=False) for name in {job.dataset for job in jobs}}
    waiting, running = iter(jobs), dict[Any, Job]()
    finished: SimpleQueue[Any] = SimpleQueue()
    for done in range(len(jobs)):
        for job in islice(waiting, _IN_FLIGHT - len(running)):
            future = client.submit(_run_packed, pickle.dumps(job), job.kind, job.folder, held[job.dataset], pure=False)
            running[future] = job
            future.add_done_callback(finished.put)
        unstaffed = f"the Dask scheduler at {address} has no workers, at split {done + 1}; waiting for one"
        future = _next_finished(client, finished, unstaffed)
        yield _outcome(future, running.pop(future))


def _next_finished(client: Any, finished: SimpleQueue[Any], unstaffed: str) -> Any:
    """The next future to finish. Having no workers is no error, since a queue such as SLURM's may yet start some."""
    warned = False
    while True:
        with suppress(Empty):
            return finished.get(timeout=_QUIET_SECONDS)
        if not client.sync(client.scheduler.ncores, callback_timeout=_ANSWER_SECONDS) and not warned:
            warnings.warn(unstaffed, stacklevel=1)
            warned = True


def _outcome(future: Any, job: Job) -> Outcome:
    """A task's own error is its trials' failure. An error in reaching the scheduler is raised."""
    from distributed import KilledWorker

    try:
        outcome: Outcome = future.result()
    except Exception as error:
        if future.status != "error":
            raise
        return dict.fromkeys(job.recipes, WORKER_DIED if isinstance(error, KilledWorker) else failure(error)), 0
    return outcome
