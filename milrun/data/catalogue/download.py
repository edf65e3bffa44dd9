"""Find a catalogued file or folder: in MILRUN_DATA, then in the cache, then on the network. Every copy is verified."""

import gzip
import logging
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from pathlib import Path
from posixpath import split
from threading import Event, Lock

import pooch
import requests
from urllib3 import Retry
from urllib3.exceptions import InvalidHeader, MaxRetryError

from milrun.core.errors import UnavailableError
from milrun.files import SHIPPED

_TIMEOUT_SECONDS = 10, 30  # to connect, and between bytes
_BUSY = 408, 500, 502, 503, 504
_TRIES, _TRIES_IF_LIMITED, _LONGEST_WAIT_SECONDS = 4, 9, 900
_ONE_AT_A_TIME = Lock()  # held by a download that was put off, so that the others do not use up what the server allows
_PARALLEL_DOWNLOADS = 8


def cache_folder() -> Path:
    """Where downloads are kept."""
    return Path(os.environ.get("MILRUN_CACHE") or pooch.os_cache("milrun")).expanduser()


def _users_copy(name: str) -> Path | None:
    """The file or folder of this name in MILRUN_DATA, if it is there."""
    folder = os.environ.get("MILRUN_DATA")
    path = Path(folder or "", name).expanduser()
    return path if folder and path.exists() else None


def locate(name: str, url: str, sha256: str) -> Path:
    """The path of a verified copy of the file, downloading it if need be."""
    cached = cache_folder() / name
    remedy = f"download {url} and save it as {cached}, or in the folder that MILRUN_DATA names"
    local = _users_copy(name)
    if local is None and os.environ.get("MILRUN_OFFLINE", "").lower() not in ("", "0", "false", "no"):
        if not cached.is_file():
            raise UnavailableError(f"{name} is not on this machine and MILRUN_OFFLINE is set; {remedy}")
        local = cached
    if local:
        if (actual := pooch.file_hash(str(local))) != sha256:
            raise UnavailableError(f"{local} is refused: its SHA-256 hash is {actual}, not {sha256}; {remedy}")
        return local
    try:
        cached.parent.mkdir(parents=True, exist_ok=True)  # pooch's way fails when two threads do it at once
        pooch.retrieve(url, f"sha256:{sha256}", cached.name, cached.parent, downloader=_download)
    except OSError as error:
        resume = "Run the command again to resume, as what has arrived is kept. Or"
        raise UnavailableError(f"{name} could not be downloaded ({error}). {resume} {remedy}") from error
    except ValueError as error:
        raise UnavailableError(f"the download of {name} is refused: its SHA-256 hash is wrong; {remedy}") from error
    return cached.resolve()


def _download(url: str, path: str, _pooch: object) -> None:
    """A downloader for pooch, which verifies the file and then moves it into the cache."""
    with _ONE_AT_A_TIME:
        pass  # only to wait for the downloads that were put off
    with ExitStack() as turn:
        tries = 1
        while not isinstance(answer := _request(url, tries), bytes):
            retry_at = time.monotonic() + answer
            if tries == 1:
                turn.enter_context(_ONE_AT_A_TIME)
            if (wait := retry_at - time.monotonic()) >= 10:
                pooch.get_logger().warning(f"The server is busy; waiting {wait:.0f} seconds.")
            time.sleep(max(0, wait))
            tries += 1
    Path(path).write_bytes(answer)


def _request(url: str, tries: int) -> bytes | float:
    """The file, or how many seconds to wait for a busy server. Having no network is reported at once."""
    wait = 2.0 ** (tries - 1)
    try:
        response = requests.get(url, timeout=_TIMEOUT_SECONDS)
    except (requests.ConnectionError, requests.ReadTimeout) as error:
        if tries >= _TRIES or isinstance(error.args[0], MaxRetryError):
            raise
        return wait
    if response.ok:
        return response.content
    with suppress(KeyError, InvalidHeader):
        wait = max(1, Retry().parse_retry_after(response.headers["Retry-After"]))
    most = _TRIES_IF_LIMITED if response.status_code == 429 else _TRIES if response.status_code in _BUSY else 1
    if tries >= most or wait > _LONGEST_WAIT_SECONDS:
        raise OSError(f"HTTP {response.status_code} {response.reason}")
    return wait


def pinned_hashes(name: str) -> dict[str, str]:
    """The SHA-256 of each file of a catalogued folder, by its path in the folder."""
    lines = gzip.decompress((SHIPPED / "datasets" / "hashes" / f"{name}.gz").read_bytes()).decode().splitlines()
    return {path: sha256 for sha256, path in map(str.split, lines)}


def locate_folder(name: str, urls: dict[str, str], hashes: dict[str, str]) -> Path:
    """The path of a verified copy of the folder. `urls` has the address of each subfolder, and of "." itself."""
    users_copy, failed = _users_copy(name), Event()

    def locate_file(path: str) -> None:
        if failed.is_set():  # a network that is down is not waited for once for each file
            return
        subfolder, file = split(path)
        url = f"{urls[subfolder or '.']}/{file}"
        try:
            if users_copy and not (users_copy / path).is_file():
                raise UnavailableError(f"{users_copy / path} is missing; download it from {url}")
            locate(f"{name}/{path}", url, hashes[path])
        except BaseException:
            failed.set()
            raise

    first, *others = hashes
    locate_file(first)  # alone, so that pooch tells of the download once, and a failure shows at once
    logger = pooch.get_logger()
    with ExitStack() as afterwards, ThreadPoolExecutor(_PARALLEL_DOWNLOADS) as pool:
        afterwards.callback(logger.setLevel, logger.level)
        logger.setLevel(logging.WARNING)  # it would print a line for each file
        list(pool.map(locate_file, others))
    folder = users_copy or cache_folder() / name
    # Another file with the ending of the listed ones would be read as one more bag or split.
    kinds = Counter((split(path)[0], Path(path).suffix) for path in hashes)
    for subfolder, ending in (kind for kind, files in kinds.items() if files > 1):
        for file in (folder / subfolder).glob(f"[!.]*{ending}"):
            if file.relative_to(folder).as_posix() not in hashes:
                raise UnavailableError(f"{file} is not part of the dataset; move it out of the folder")
    return folder
