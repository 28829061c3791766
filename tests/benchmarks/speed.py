"""Measures speed, and writes the figures into gst-docs/speed.md and the README.

The figures are kept in speed.json in the build directory, so that a part can be measured again.
"""

import argparse
import json
import os
import platform
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import speed_report
import whole_frames
from whole_frames import BUILD, Figures


def printed(*command: str | Path) -> Figures:
    return json.loads(subprocess.check_output(command))


def networks() -> Figures:
    script = Path(__file__).with_name("network_alone.py")
    return printed(sys.executable, script, "--json", "--threads", "2", "--seconds", "0.7")


def steps() -> Figures:
    return {
        name: printed(
            BUILD / "tests/benchmarks/steps",
            f"--width={width}",
            f"--height={height}",
            "--frames=60",
        )
        for name, (width, height) in whole_frames.SIZES.items()
    }


def frames() -> Figures:
    with tempfile.TemporaryDirectory() as folder:
        return whole_frames.measure(Path(folder))


def machine() -> str:
    fields = {entry["field"]: entry["data"] for entry in printed("lscpu", "--json")["lscpu"]}
    return f"{fields['Model name:']} ({platform.machine()})"


def others_seconds(cores: list[int]) -> float:
    """The time that these cores have spent on anything but the benchmark."""
    rows = dict(line.split(maxsplit=1) for line in Path("/proc/stat").read_text().splitlines())
    user_nice_system = [int(ticks) for core in cores for ticks in rows[f"cpu{core}"].split()[:3]]
    return sum(user_nice_system) / os.sysconf("SC_CLK_TCK") - sum(os.times()[:4])


def main() -> None:
    parts = {part.__name__: part for part in (networks, steps, frames)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="*", choices=parts, default=parts, help="keep the other parts' last figures"
    )
    args = parser.parse_args()

    cores = sorted(os.sched_getaffinity(0))[:2]
    if len(cores) < 2:
        parser.error("the benchmark needs two cores")
    os.sched_setaffinity(0, cores)

    store = BUILD / "speed.json"
    figures = json.loads(store.read_text()) if store.exists() else {}
    for name, measure in parts.items():
        if name in args.only or name not in figures:
            print(f"Measuring {name}", flush=True)
            start, others = time.monotonic(), others_seconds(cores)
            figures |= {name: measure(), "machine": machine()}
            busy = (others_seconds(cores) - others) / (time.monotonic() - start) / len(cores)
            figures.setdefault("busy", {})[name] = busy
            store.write_text(json.dumps(figures, indent=1))
    speed_report.write(figures)


if __name__ == "__main__":
    main()
