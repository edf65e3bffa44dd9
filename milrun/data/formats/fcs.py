"""A cytometer's .fcs file, with one event a row."""

import warnings

import pandas as pd

from milrun.data.formats.source import MAX_BYTES, Source, check_bytes, needing_cells, unreadable
from milrun.data.formats.table import Declared, Table


def read(source: Source) -> Table | None:
    """The events on a linear scale, neither compensated nor transformed; None if there are none.

    A channel goes by its marker ($PnS), so that a changed panel cannot pass unseen, or else by its detector ($PnN).
    """
    with needing_cells(".fcs"):
        from flowio import FlowData

    check_bytes(source.size, MAX_BYTES, "the file")
    damaged = "the file is damaged, or is not an .fcs file of one sample; export it again, or move it out of the folder"
    # Many cytometers give the data's end one byte too late, of which flowio warns.
    with unreadable(damaged), warnings.catch_warnings(action="ignore"):
        with source.open() as file:
            if FlowData(file, only_text=True).event_count == 0:
                return None
        with source.open() as file:
            sample = FlowData(file, ignore_offset_error=True)
        events = sample.as_array().reshape(sample.event_count, sample.channel_count)
    markers = [marker.strip() for marker in sample.pns_labels]
    names = [
        marker if marker and markers.count(marker) == 1 else detector.strip()
        for marker, detector in zip(markers, sample.pnn_labels, strict=True)
    ]
    # The time of acquisition tells of the run, and not of the cell.
    clock = () if sample.time_index is None else (sample.time_index,)
    return Table(pd.DataFrame(events, index=range(1, len(events) + 1), copy=False), names, Declared(row_names=clock))
