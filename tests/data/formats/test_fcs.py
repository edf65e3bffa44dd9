"""Folders of cytometry files, put together byte by byte as FCS 3.1 lays them out."""

import sys

import numpy as np
import pytest

from milrun import InputError, read_bags

CHANNELS = {"FSC-A": "", "FL1-A": "CD4", "FL2-A": "CD8", "Time": ""}
EVENTS = np.array([[100.5, 2, 3, 0], [200.5, 4, 5, 1]], dtype="<f4")


def write_fcs(path, events=EVENTS, channels=CHANNELS, late_by=0, **keywords):
    text = {"BYTEORD": "1,2,3,4", "DATATYPE": "F", "MODE": "L", "PAR": len(channels), "TOT": len(events)}
    for number, (detector, marker) in enumerate(channels.items(), start=1):
        text |= {f"P{number}N": detector, f"P{number}B": 32, f"P{number}E": "0,0", f"P{number}R": 1024}
        text |= {f"P{number}S": marker} if marker else {}
    start, end = (1000, 999 + events.nbytes + late_by) if len(events) else (0, 0)
    text |= {"BEGINDATA": start, "ENDDATA": end, **keywords}
    segment = "/" + "".join(f"${key}/{value}/" for key, value in text.items())
    header = "FCS3.1    " + "".join(f"{offset:8}" for offset in (58, 57 + len(segment), start, end, 0, 0))
    path.write_bytes((header + segment).ljust(1000).encode() + events.tobytes() + b"00000000")


@pytest.fixture
def folder(tmp_path):
    pytest.importorskip("flowio", reason="the extra `cells` is missing: run `make cells`")
    write_fcs(tmp_path / "a.fcs")
    (tmp_path / "info.csv").write_text("file,label\nb.FCS,yes\na.fcs,no\n")
    return tmp_path


def test_channels_are_matched_by_marker_and_time_is_no_feature(folder):
    moved = {"Time": "", "FL1-A": "CD8", "FL3-A": "CD4", "FSC-A": ""}
    write_fcs(folder / "b.FCS", EVENTS[:1, ::-1] + 1, moved, late_by=1)
    write_fcs(folder / "c.fcs", EVENTS[:0])
    data = read_bags(folder, labels=folder / "info.csv")
    assert (data.ids, data.labels.tolist(), data.feature_names) == (["a", "b"], [0, 1], ["FSC-A", "CD4", "CD8"])
    assert data.bags.instances.tolist() == [[100.5, 2, 3], [200.5, 4, 5], [101.5, 3, 4]]
    assert "Left out, with no instances: 1 bag, 'c'." in data.warnings
    assert read_bags(folder, keep="Time", ignore="FSC-A").feature_names == ["CD4", "CD8", "Time"]


def test_gain_and_logarithmic_amplifiers_are_undone(folder):
    write_fcs(folder / "a.fcs", np.array([[100, 512, 3, 0]], "<f4"), P1G=4, P2E="4,1")
    assert read_bags(folder).bags.instances.tolist() == [[25, 100, 3]]


def test_another_panel_and_a_damaged_file_are_named(folder):
    write_fcs(folder / "b.fcs", channels=CHANNELS | {"FL2-A": "CD19"})
    with pytest.raises(InputError, match=r"b\.fcs: .* 'CD19', 'CD8'"):
        read_bags(folder)
    for size in (0, 30, 200, 1010):
        (folder / "b.fcs").write_bytes((folder / "a.fcs").read_bytes()[:size])
        with pytest.raises(InputError, match=r"b\.fcs: the file is damaged"):
            read_bags(folder)


def test_without_the_extra(tmp_path, monkeypatch):
    write_fcs(tmp_path / "a.fcs")
    monkeypatch.setitem(sys.modules, "flowio", None)
    with pytest.raises(InputError, match=r"pip install '\.\[cells\]'"):
        read_bags(tmp_path)
