import hashlib
import socket
import threading
from collections import Counter
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import numpy as np
import pytest

from milrun import UnavailableError, load_dataset
from milrun.data.catalogue import download
from milrun.data.catalogue.download import locate
from milrun.data.catalogue.entries import catalogue, sources
from milrun.study.reproduction.published import published, shipped_tables

CONTENT = b"1,1,0.5\n" * 1000
SHA256 = hashlib.sha256(CONTENT).hexdigest()


def load_or_skip(name):
    try:
        return load_dataset(name)
    except UnavailableError as error:
        if "MILRUN_OFFLINE" not in str(error):
            raise
        pytest.skip("its files are not in MILRUN_DATA")


# One label-blind set is enough, as each takes a second and only its target differs.
@pytest.mark.parametrize("name", [name for name in catalogue() if "_blind" not in name or name == "sci.med_blind"])
def test_counts(name):
    dataset = load_or_skip(name)
    counts = dataset.counts()
    assert [counts.get(key, 0) for key in ("bags", "positive", "features", "instances")] == catalogue()[name].counts
    assert len(dataset.bags.instances) == counts["instances"]


@pytest.mark.parametrize(
    ("name", "size"),
    {"corel_bm": 3.46, "corel_hd": 3.85, "sival_ab": 31.68, "sival_bc": 31.78, "atoms": 8.61, "bonds": 21.25}.items(),
)
def test_mean_bag_sizes_are_those_of_miluds_table_1(name, size):
    assert load_or_skip(name).bags.sizes.mean() == pytest.approx(size, abs=0.0051)


def test_sival_has_ten_scenes_of_six_images_an_object():
    dataset = load_or_skip("sival_apple")
    assert np.unique(dataset.groups[dataset.labels == 1], return_counts=True)[1].tolist() == [6] * 10


def test_a_fashion_bags_number_is_its_share_of_sneakers():
    data, sneakers = load_dataset("fashion_share"), load_dataset("fashion_sneaker")
    known = {image.tobytes() for image in sneakers.bags.instances[sneakers.labels == 1]}
    found = np.array([image.tobytes() in known for image in data.bags.instances], dtype=np.int64)
    assert data.instance_labels.tolist() == found.tolist()
    assert data.labels.tolist() == data.bags.mean(found).tolist()
    assert (data.outcome.task, data.labels.min(), round(data.labels.max(), 1)) == ("regression", 0, 0.2)
    assert len({image.tobytes() for image in data.bags.instances}) == len(found)


def test_every_file_and_published_name_is_catalogued():
    assert {file for entry in catalogue().values() for file in entry.files} == set(sources())
    known = set(catalogue()) | {entry.stand_in for entry in catalogue().values()}
    assert {name for table in shipped_tables() for name in published(table)["dataset"]} <= known


@pytest.fixture
def server(monkeypatch, tmp_path):
    """A loopback server that sends each of `replies` in turn, and keeps the client's `pauses`.

    A reply is bytes, sent with a promise of the whole file; a status; or None, to hang up.
    """

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            if (reply := httpd.replies.pop(0)) is None:
                return
            status, body = (200, reply) if isinstance(reply, bytes) else (reply, b"")
            self.send_response(status)
            self.send_header("Content-Length", str(len(CONTENT) if body else 0))
            if status == 429:
                self.send_header("Retry-After", "7")
            self.end_headers()
            self.wfile.write(body)

    httpd = HTTPServer(("127.0.0.1", 0), Handler)
    httpd.url = f"http://127.0.0.1:{httpd.server_port}/bags.csv"
    httpd.pauses = []
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=httpd.pauses.append, monotonic=lambda: 0))
    monkeypatch.delenv("MILRUN_OFFLINE")
    monkeypatch.delenv("MILRUN_DATA", raising=False)
    monkeypatch.setenv("MILRUN_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    threading.Thread(target=httpd.serve_forever, args=[0.01], daemon=True).start()
    yield httpd
    httpd.shutdown()
    httpd.server_close()


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ([CONTENT[:100]], "Connection broken"),
        ([None] * 4, "closed connection"),
        ([503] * 4, r"\(HTTP 503 Service Unavailable\)"),
        ([404], r"\(HTTP 404 Not Found\)"),
        ([CONTENT[::-1]], "hash"),
    ],
)
def test_a_failed_download_gives_its_cause_and_leaves_nothing_and_the_next_succeeds(server, tmp_path, bad, message):
    server.replies = [*bad, CONTENT]
    with pytest.raises(UnavailableError, match=message):
        locate("bags.csv", server.url, SHA256)
    assert list((tmp_path / "cache").iterdir()) == []
    for _ in range(2):  # the second time from the cache: the server has no reply left
        assert locate("bags.csv", server.url, SHA256).read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("bad", "pauses"),
    [([None, None], [1, 2]), ([429] * 6, [7] * 6), ([502, 500, 504], [1, 2, 4])],
)
def test_a_fault_that_passes_is_waited_out(server, bad, pauses):
    server.replies = [*bad, CONTENT]
    assert locate("bags.csv", server.url, SHA256).read_bytes() == CONTENT
    assert server.pauses == pauses


def test_a_folder_arrives_whole_from_a_server_that_allows_five_requests_a_minute(server, monkeypatch):
    clock, served, refused = SimpleNamespace(now=0.0), Counter(), []

    def sleep(seconds):
        clock.now += seconds

    def limited(self):
        served[clock.now // 60] += 1
        is_over = served[clock.now // 60] > 5
        refused.append(is_over)
        self.send_response(429 if is_over else 200)
        self.send_header("Retry-After", "60")
        self.end_headers()
        self.wfile.write(b"" if is_over else CONTENT)

    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=sleep, monotonic=lambda: clock.now))
    monkeypatch.setattr(server.RequestHandlerClass, "do_GET", limited)
    hashes = {f"{number}.pt": SHA256 for number in range(60)}
    folder = download.locate_folder("cohort", {".": server.url}, hashes)
    assert {file.name for file in folder.iterdir()} == hashes.keys()
    assert refused.count(False) == 60 and clock.now < 2 * 60 * 60 / 5


def test_no_network_is_not_waited_for(server, monkeypatch):
    def no_network(*_, **__):
        raise socket.gaierror(socket.EAI_AGAIN, "Temporary failure in name resolution")

    monkeypatch.setattr(socket, "getaddrinfo", no_network)
    with pytest.raises(UnavailableError, match=r"Temporary failure in name resolution.*again to resume"):
        locate("bags.csv", server.url, SHA256)
    assert server.pauses == []


def test_a_cache_that_cannot_be_made_is_the_cause(server, tmp_path):
    (tmp_path / "cache").touch()
    with pytest.raises(UnavailableError, match="File exists"):
        locate("bags.csv", server.url, SHA256)


def test_own_folder_comes_first_and_is_verified(server, tmp_path, monkeypatch):
    server.replies = [CONTENT]
    monkeypatch.setenv("MILRUN_DATA", str(tmp_path))
    (tmp_path / "bags.csv").write_bytes(CONTENT)
    assert locate("bags.csv", server.url, SHA256) == tmp_path / "bags.csv"
    (tmp_path / "bags.csv").write_bytes(b"edited")
    with pytest.raises(UnavailableError, match="hash"):
        locate("bags.csv", server.url, SHA256)
    assert server.replies == [CONTENT]


def test_offline_names_the_url_and_the_place(server, tmp_path, monkeypatch):
    server.replies = [CONTENT]
    monkeypatch.setenv("MILRUN_OFFLINE", "1")
    with pytest.raises(UnavailableError) as caught:
        locate("bags.csv", server.url, SHA256)
    assert server.url in str(caught.value)
    assert str(tmp_path / "cache" / "bags.csv") in str(caught.value)
    assert server.replies == [CONTENT]
