"""Running the videos' jobs: on this machine's threads, or on a Dask cluster with shared storage."""

import os
import shutil
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from threading import Event

from textrbl_ds._util.arrays import reuse_freed_memory
from textrbl_ds.builder.pipeline import video_job
from textrbl_ds.builder.pipeline.video_job import Job, JobResult
from textrbl_ds.errors import InputError
from textrbl_ds.video.base import share_decoders

Outcome = JobResult | InputError
MAX_VIDEOS_AT_ONCE = 8


class _StoppedError(Exception):
    """Ends the other videos' threads when one fails for good, or on Ctrl-C."""


@contextmanager
def _opencv_in_one_thread() -> Iterator[None]:
    """The jobs fill every core already, and OpenCV's own threads would spin on them between calls."""
    import cv2

    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        yield
    finally:
        cv2.setNumThreads(before)


def run_locally(jobs: Sequence[Job], workers: int, advance: Callable[[int], None]) -> list[Outcome]:
    """Each video has a thread that decodes and tracks; all share the threads that encode."""
    reuse_freed_memory()
    stopped = Event()
    at_once = max(1, min(workers, len(jobs), MAX_VIDEOS_AT_ONCE))
    # Frames of one video in the encoders' hands: enough that none waits, and few enough to stay in the cache.
    ahead = 2 * (workers - 1) // at_once + 2 if workers > 1 else 0
    share_decoders([(job.video, job.entry.frames) for job in jobs if job.video], workers, at_once)

    def step(frames: int) -> None:
        if stopped.is_set():
            raise _StoppedError
        advance(frames)

    def run(job: Job) -> Outcome:
        try:
            return video_job.run(job, encoders, ahead, step)
        except InputError as error:
            return error

    with _opencv_in_one_thread(), ThreadPoolExecutor(workers) as encoders, ThreadPoolExecutor(at_once) as videos:
        try:
            return list(videos.map(run, jobs))
        finally:
            stopped.set()


def _on_worker(job: Job) -> Outcome:
    """A retried job may overlap its first try, so each try has a folder of its own until it is whole."""
    staging = job.staging
    attempt = staging.with_name(f"{staging.name}-{os.urandom(4).hex()}")
    outcome = run_locally([replace(job, staging=attempt)], 1, lambda frames: None)[0]
    if isinstance(outcome, JobResult) and job.result() is None:
        shutil.rmtree(staging, ignore_errors=True)
        attempt.rename(staging)
    return outcome


def run_on_cluster(jobs: Sequence[Job], scheduler: str, advance: Callable[[int], None]) -> list[Outcome]:
    """Each job is one task. The workers must see the footage and the dataset under the same paths."""
    try:
        import distributed
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'dask[distributed]'") from None
    try:
        client = distributed.Client(scheduler, timeout=15, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"--scheduler {scheduler}: no Dask scheduler answers there ({error}).") from None
    with client:
        futures = {client.submit(_on_worker, job, pure=False): job for job in jobs}
        for future in distributed.as_completed(futures, loop=client.loop):
            advance(len(futures[future].entry.frames))
        outcomes: list[Outcome] = []
        for future, job in futures.items():
            try:
                outcomes.append(future.result())
            except distributed.KilledWorker:
                outcomes.append(InputError(f"{job.entry.source}: every worker that tried it died. Check their memory."))
        return outcomes
