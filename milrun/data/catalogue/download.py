"""Find a catalogued file or folder: in MILRUN_DATA, then in the cache, then on the network. Every copy is verified."""

import gzip
import os
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from posixpath import split
from threading import Event

import pooch
import requests
from urllib3.exceptions import MaxRetryError

from milrun.core.errors import UnavailableError
from milrun.core.files import SHIPPED

_TIMEOUT_SECONDS = 10, 30  # to connect, and between bytes
_PAUSES = 1, 3  # seconds before each further try
_PASSING_STATUSES = 408, 429, 500, 502, 503, 504
_AT_ONCE = 8


def cache_folder() -> Path:
    """Where downloads are kept."""
    return Path(os.environ.get("MILRUN_CACHE") or pooch.os_cache("milrun")).expanduser()


def _own_copy(name: str) -> Path | None:
    folder = os.environ.get("MILRUN_DATA")
    path = Path(folder or "", name).expanduser()
    return path if folder and path.exists() else None


def locate(name: str, url: str, sha256: str) -> Path:
    """The path of a verified copy of the file, downloading it if need be."""
    cached = cache_folder() / name
    remedy = f"download {url} and save it as {cached}, or in the folder that MILRUN_DATA names"
    local = _own_copy(name)
    if local is None and os.environ.get("MILRUN_OFFLINE", "").lower() not in ("", "0", "false", "no"):
        if not cached.is_file():
            raise UnavailableError(f"{name} is not on this machine and MILRUN_OFFLINE is set; {remedy}")
        local = cached
    if local:
        if (found := pooch.file_hash(str(local))) != sha256:
            raise UnavailableError(f"{local} is refused: its SHA-256 hash is {found}, not {sha256}; {remedy}")
        return local
    try:
        download(url, sha256, cached)
    except OSError as error:
        raise UnavailableError(f"{name} could not be downloaded ({error}); {remedy}") from error
    except ValueError as error:
        raise UnavailableError(f"the download of {name} is refused: its SHA-256 hash is wrong; {remedy}") from error
    return cached.resolve()


def download(url: str, sha256: str, path: Path) -> None:
    """Make `path` a verified copy. Raises an `OSError` that gives the cause, or a `ValueError` for a wrong hash."""
    path.parent.mkdir(parents=True, exist_ok=True)  # pooch's way fails when two threads do it at once
    downloader = pooch.HTTPDownloader(timeout=_TIMEOUT_SECONDS)
    # pooch's own retries would also wait on a missing file or network.
    for pause in (*_PAUSES, None):
        try:
            pooch.retrieve(url, f"sha256:{sha256}", path.name, path.parent, downloader=downloader)
            return
        except requests.RequestException as error:
            cause, may_pass = _diagnosis(error)
            if pause is None or not may_pass:
                raise OSError(cause) from error
            time.sleep(pause)


def _diagnosis(error: requests.RequestException) -> tuple[str, bool]:
    """The cause of a failed download, and whether another try may succeed."""
    if (response := error.response) is not None:
        return f"HTTP {response.status_code} {response.reason}", response.status_code in _PASSING_STATUSES
    if error.args and isinstance(error.args[0], MaxRetryError):  # no connection, which usually means no network
        wrapper = error.args[0].reason
        return str(getattr(wrapper, "__cause__", None) or wrapper), False
    return "the connection broke or stalled before the file's end", True


def pinned_hashes(name: str) -> dict[str, str]:
    """The SHA-256 of each file of a catalogued folder, by its path in the folder."""
    lines = gzip.decompress((SHIPPED / "datasets" / "hashes" / f"{name}.gz").read_bytes()).decode().splitlines()
    return {path: sha256 for sha256, path in map(str.split, lines)}


def locate_folder(name: str, urls: dict[str, str], hashes: dict[str, str]) -> Path:
    """The path of a verified copy of the folder. `urls` has the address of each subfolder, and of "." itself."""
    own, failed = _own_copy(name), Event()

    def locate_file(path: str) -> None:
        if failed.is_set():  # a network that is down is not waited for once for each file
            return
        subfolder, file = split(path)
        url = f"{urls[subfolder or '.']}/{file}"
        try:
            if own and not (own / path).is_file():
                raise UnavailableError(f"{own / path} is missing; download it from {url}")
            locate(f"{name}/{path}", url, hashes[path])
        except BaseException:
            failed.set()
            raise

    first, *others = hashes
    locate_file(first)
    pooch.get_logger().disabled = True  # it would print a line for each file
    try:
        with ThreadPoolExecutor(_AT_ONCE) as pool:
            list(pool.map(locate_file, others))
    finally:
        pooch.get_logger().disabled = False
    folder = own or cache_folder() / name
    # Another file with the ending of the listed ones would be read as one more bag or split.
    kinds = Counter((split(path)[0], Path(path).suffix) for path in hashes)
    for subfolder, ending in (kind for kind, count in kinds.items() if count > 1):
        for file in (folder / subfolder).glob(f"[!.]*{ending}"):
            if file.relative_to(folder).as_posix() not in hashes:
                raise UnavailableError(f"{file} is not part of the dataset; move it out of the folder")
    return folder
