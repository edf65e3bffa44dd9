"""Running jobs on workers: processes on this machine, or a Dask cluster, which need share no file system with it."""

import ctypes
import logging
import math
import os
import pickle
import signal
import sys
import threading
import warnings
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import islice
from multiprocessing import connection, resource_tracker
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any, cast

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor
from threadpoolctl import threadpool_limits

from milrun.core.dataset import Dataset
from milrun.core.errors import InputError, needs_extra
from milrun.experiment.config.plug_ins import import_plug_in, is_import_path
from milrun.experiment.run.trial import Job, TrialRecord, failure, run_job

JobResult = tuple[dict[str, TrialRecord], int]  # a job's records, and the peak memory of the process that ran it
_WORKER_DIED = failure(InputError("its worker process died, perhaps for lack of memory"))

_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
_ONE_THREAD = dict.fromkeys(_THREAD_LIMITS, "1")
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h
_worker_datasets: dict[str, Dataset] = {}  # in a worker process, the datasets by name

# For a cluster:
_CONNECT_SECONDS = 10
_ANSWER_SECONDS = 120  # a busy scheduler is slow to answer, and a frozen one never does
_QUIET_SECONDS = 3.0  # without a result, after which the scheduler is asked for its workers
_IN_FLIGHT = 5000  # the most jobs that the scheduler has at once


def peak_memory() -> int:
    """The most bytes that this process has held; 0 where the system does not say."""
    if sys.platform == "win32":
        return 0
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def keep_freed_memory() -> None:
    """Tell Linux's allocator to keep what this process frees: asking afresh for each trial's large matrices is slow."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_MAX, 0)
        mallopt(_M_TRIM_THRESHOLD, 2**30)


def _run_on_one_thread(job: Job, dataset: Dataset) -> JobResult:
    """Run a job here, with numerical libraries held to one thread as they are in a worker."""
    with threadpool_limits(1):
        return run_job(job, dataset), peak_memory()


def _leave_with_parent(lifeline: connection.Connection) -> None:
    """End this process when the pipe's other end closes, which every system does for a process that has died."""
    connection.wait([lifeline])
    os._exit(1)


def _start_worker(datasets: dict[str, Dataset], lifeline: connection.Connection) -> None:
    _worker_datasets.update(datasets)
    keep_freed_memory()
    # The pool would replace a worker that has grown by 300 MB, as ours are meant to, and a new one takes seconds.
    process_executor._MEMORY_LEAK_CHECK_DELAY = math.inf
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the coordinator's to handle
    threading.Thread(target=_leave_with_parent, args=[lifeline], daemon=True).start()


@contextmanager
def _ctrl_c_blocked() -> Iterator[None]:
    """Block Ctrl-C. A worker that starts meanwhile inherits that, so it prints no traceback while it imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # whose own start would unblock it
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run_in_worker(job: Job) -> JobResult:
    return run_job(job, _worker_datasets[job.dataset]), peak_memory()


def _run_in_pool(
    waiting: deque[Job], datasets: dict[str, Dataset], workers: int, ahead: int
) -> Generator[JobResult, None, list[Job]]:
    """Run jobs in a new pool until none wait or a worker dies. Returns those under way at the death.

    Besides one job for each worker, `ahead` more are queued, so that no worker waits for its next.
    """
    lifeline, parents_end = connection.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(datasets, lifeline), env=_ONE_THREAD)
    running: dict[Future[JobResult], Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers + ahead:
                with _ctrl_c_blocked():
                    future = pool.submit(_run_in_worker, waiting[0])
                running[future] = waiting.popleft()
            done = wait(running, return_when=FIRST_COMPLETED).done
            for future in sorted(done, key=lambda future: future.exception() is not None):  # results before a death
                yield future.result()
                del running[future]
    except BrokenProcessPool:
        pass
    finally:
        pool.shutdown(kill_workers=True)
        lifeline.close()
        parents_end.close()
    return list(running.values())


def run_locally(jobs: list[Job], datasets: dict[str, Dataset], workers: int) -> Generator[JobResult, None, None]:
    """Each job's result, as it finishes. With one worker the jobs run in this process."""
    if workers == 1:
        yield from (_run_on_one_thread(job, datasets[job.dataset]) for job in jobs)
        return
    waiting = deque(jobs)
    while waiting:
        interrupted = yield from _run_in_pool(waiting, datasets, min(workers, len(waiting)), ahead=workers)
        # Try those again one method at a time, so that a trial which kills its worker fails alone.
        suspects = deque(replace(job, recipes={key: job.recipes[key]}) for job in interrupted for key in job.recipes)
        while suspects:
            for culprit in (yield from _run_in_pool(suspects, datasets, 1, ahead=0)):
                yield dict.fromkeys(culprit.recipes, _WORKER_DIED), 0


def _identity(dataset: Dataset) -> Dataset:
    return dataset


def _run_pickled(job: bytes, kind: str, folder: Path, dataset: Dataset) -> JobResult:
    """Unpickle a job inside its task: Dask would stop a worker that could not import a user's protocol."""
    if is_import_path(kind):
        import_plug_in(kind, folder)
    return _run_on_one_thread(pickle.loads(job), dataset)


def run_on_cluster(jobs: list[Job], datasets: dict[str, Dataset], address: str) -> Generator[JobResult, None, None]:
    """Each job's result, as the workers of the scheduler at `address` finish it."""
    client = _connect(address)
    try:
        yield from _results_from(client, jobs, datasets, address)
    except Exception as error:
        # Dask raises a bare Exception for a call made while it tries to reconnect.
        if client.status == "running" and not isinstance(error, OSError | CancelledError):
            raise
        advice = "finished trials are stored, and the same command resumes"
        raise InputError(f"lost the Dask scheduler at {address}; {advice}") from error
    finally:
        with suppress(OSError, CancelledError):
            client.close(timeout=_CONNECT_SECONDS)


def _connect(address: str) -> Any:
    """A Dask client of the scheduler at `address`."""
    with needs_extra("--scheduler", "cluster"):
        from distributed import Client
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from error
    # Dask logs a lost connection with tracebacks, from a thread that may outlast the client.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    return client


def _results_from(client: Any, jobs: list[Job], datasets: dict[str, Dataset], address: str) -> Iterator[JobResult]:
    # Each dataset is made the result of a Dask task, so a worker fetches it once. The scheduler can make a
    # result again when its workers die, which it cannot do for data sent with `scatter`.
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        remote = {name: client.submit(_identity, datasets[name], pure=False) for name in {job.dataset for job in jobs}}
    waiting, running = iter(jobs), dict[Any, Job]()
    finished: SimpleQueue[Any] = SimpleQueue()
    for done in range(len(jobs)):
        for job in islice(waiting, _IN_FLIGHT - len(running)):
            dataset = remote[job.dataset]
            future = client.submit(_run_pickled, pickle.dumps(job), job.kind, job.folder, dataset, pure=False)
            running[future] = job
            future.add_done_callback(finished.put)
        no_workers_warning = f"the Dask scheduler at {address} has no workers, at split {done + 1}; waiting for one"
        future = _next_finished(client, finished, no_workers_warning)
        yield _result_of(future, running.pop(future))


def _next_finished(client: Any, finished: SimpleQueue[Any], no_workers_warning: str) -> Any:
    """The next future to finish. Having no workers is no error, since a queue such as SLURM's may yet start some."""
    warned = False
    while True:
        with suppress(Empty):
            return finished.get(timeout=_QUIET_SECONDS)
        if not client.sync(client.scheduler.ncores, callback_timeout=_ANSWER_SECONDS) and not warned:
            warnings.warn(no_workers_warning, stacklevel=1)
            warned = True


def _result_of(future: Any, job: Job) -> JobResult:
    """A finished task's result. Its own error is its trials' failure; an error in reaching the scheduler is raised."""
    from distributed import KilledWorker

    try:
        return cast(JobResult, future.result())
    except Exception as error:
        if future.status != "error":
            raise
        return dict.fromkeys(job.recipes, _WORKER_DIED if isinstance(error, KilledWorker) else failure(error)), 0
