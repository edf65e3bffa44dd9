"""MILUD's whole Table 2 from an empty store, as a user would run it, on one worker and on two."""

from benchmarks.common import duration, print_header, print_machine, print_row, reproduce

if __name__ == "__main__":
    print_header("Command", "Trials", "Time", "Speed-up", "Peak memory of a worker")
    runs = {jobs: reproduce("milud-table2", "--jobs", str(jobs)) for jobs in (1, 2)}
    for jobs, (seconds, timing) in runs.items():
        print_row(
            f"`milrun reproduce milud-table2 --jobs {jobs}`",
            f"{timing['computed']:,}",
            duration(seconds),
            f"{runs[1][0] / seconds:.2f}×",
            f"{timing['peak_worker_bytes'] / 1e9:.2f} GB",
        )
    print_machine()
