"""Run each benchmark in a process of its own, and keep its table in the folder given."""

import subprocess
import sys
from pathlib import Path

folder = Path(sys.argv[1])
folder.mkdir(parents=True, exist_ok=True)
TIMINGS = "releases", "speed", "forest", "scale", "slides", "evaluation"
for name in sys.argv[2:] or [*TIMINGS, "false_stops", "coverage", "false_findings"]:
    table = subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True, stdout=subprocess.PIPE).stdout
    (folder / f"{name}.md").write_bytes(table)
    print(table.decode())
