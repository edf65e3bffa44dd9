"""MILUD's whole Table 2 from an empty store, as a user would run it."""

from benchmarks.common import duration, print_header, print_machine, print_row, reproduce

if __name__ == "__main__":
    print_header("Command", "Trials", "Workers", "Time", "Peak memory of a worker")
    seconds, timing = reproduce("milud-table2")
    memory = f"{timing['peak_worker_bytes'] / 1e9:.2f} GB"
    print_row("`milrun reproduce milud-table2`", f"{timing['computed']:,}", timing["jobs"], duration(seconds), memory)
    print_machine()
