"""Running jobs on this machine's cores."""

import ctypes
import math
import os
import signal
import sys
import threading
from collections import deque
from collections.abc import Generator, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import contextmanager
from dataclasses import replace
from multiprocessing import connection, resource_tracker

from joblib.externals.loky import BrokenProcessPool, ProcessPoolExecutor, process_executor
from threadpoolctl import threadpool_limits

from milrun.core.dataset import Dataset
from milrun.core.errors import InputError
from milrun.experiment.run.trial import Job, Record, failure, run_job

Outcome = tuple[dict[str, Record], int]  # a job's records, and the peak memory of the process that ran it
WORKER_DIED = failure(InputError("its worker process died, perhaps for lack of memory"))

_ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS"), "1"
)
_M_TRIM_THRESHOLD, _M_MMAP_MAX = -1, -4  # from glibc's malloc.h
_worker_datasets: dict[str, Dataset] = {}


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


def run_on_one_thread(job: Job, dataset: Dataset) -> Outcome:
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
def _ctrl_c_held() -> Iterator[None]:
    """Hold Ctrl-C back. A worker that starts meanwhile inherits that, so it prints no traceback while it imports."""
    if sys.platform == "win32":
        yield
        return
    resource_tracker.ensure_running()  # whose own start would lift the hold
    before = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _run_in_worker(job: Job) -> Outcome:
    return run_job(job, _worker_datasets[job.dataset]), peak_memory()


def _drain(
    waiting: deque[Job], datasets: dict[str, Dataset], workers: int, ahead: int
) -> Generator[Outcome, None, list[Job]]:
    """Run jobs until none wait or a worker dies. Returns the jobs that were under way at the death.

    Besides one job for each worker, `ahead` more are queued, so that no worker waits for its next.
    """
    lifeline, own_end = connection.Pipe(duplex=False)
    pool = ProcessPoolExecutor(workers, initializer=_start_worker, initargs=(datasets, lifeline), env=_ONE_THREAD)
    running: dict[Future[Outcome], Job] = {}
    try:
        while waiting or running:
            while waiting and len(running) < workers + ahead:
                with _ctrl_c_held():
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
        own_end.close()
    return list(running.values())


def run_locally(jobs: list[Job], datasets: dict[str, Dataset], workers: int) -> Generator[Outcome, None, None]:
    """Each job's outcome, as it finishes. With one worker the jobs run in this process."""
    if workers == 1:
        yield from (run_on_one_thread(job, datasets[job.dataset]) for job in jobs)
        return
    waiting = deque(jobs)
    while waiting:
        interrupted = yield from _drain(waiting, datasets, min(workers, len(waiting)), ahead=workers)
        # Try those again one method at a time, so that a trial which kills its worker fails alone.
        suspects = deque(replace(job, recipes={key: job.recipes[key]}) for job in interrupted for key in job.recipes)
        while suspects:
            for culprit in (yield from _drain(suspects, datasets, 1, ahead=0)):
                yield dict.fromkeys(culprit.recipes, WORKER_DIED), 0
