#!/usr/bin/env python3
"""Times the standard workloads under `cruller check` and under Oclgrind with the same checks. Needs pyopencl and numpy.

Fails if either finds a fault, or if `cruller check` is not fast enough.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from harness import SCALES


class Crashed(Exception):
    """A signal ended the tool."""


def launch_times(tool: list[str], only: str | None, options: argparse.Namespace) -> dict[str, float]:
    """Seconds for one launch of each workload that the tool's device can run."""
    worker = [sys.executable, str(Path(__file__).with_name("bench.py")), "-", "--worker=", f"--size={options.size}"]
    worker += [f"--seconds={options.seconds}", "--seed=1"] + ([f"--only={only}"] if only else [])
    with tempfile.TemporaryDirectory() as scratch:
        env = {**os.environ, "XDG_CACHE_HOME": scratch, "OPENBLAS_NUM_THREADS": "1", "PYTHONWARNINGS": "ignore"}
        log = Path(scratch, "oclgrind.log")
        env |= {"PYOPENCL_NO_CACHE": "1", "OCLGRIND_LOG": str(log)}
        ran = subprocess.run(tool + worker, env=env, capture_output=True, text=True, check=False)
        faults = log.read_text().strip() if log.exists() else ""
    if ran.returncode < 0:
        raise Crashed(tool)
    rows = [json.loads(line) for line in ran.stdout.splitlines() if line.startswith("{")]
    if ran.returncode != 0 or faults or any("failed" in row for row in rows):
        sys.exit(f"{tool[0]} failed:\n{ran.stdout}{ran.stderr[-2000:]}{faults[:2000]}")
    return {row["name"]: row["run"] for row in rows if "run" in row}


def oclgrind_time(name: str, options: argparse.Namespace) -> dict[str, float]:
    # The `oclgrind` command replaces the system's loader, but PyOpenCL's wheels bring their own. This is the same tool.
    tool = ["env", f"OCL_ICD_VENDORS={options.oclgrind}", "OCLGRIND_CHECK_API=1", "OCLGRIND_DATA_RACES=1"]
    try:
        return launch_times([*tool, "OCLGRIND_UNINITIALIZED=1"], name, options)
    except Crashed:
        print(f"Oclgrind crashes on {name} when it follows uninitialised values, so it is timed without that")
        return launch_times(tool, name, options)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cruller", help="the command, as in target/release/cruller")
    parser.add_argument("--oclgrind", default="/usr/lib/oclgrind/liboclgrind-rt-icd.so", help="its ICD library")
    parser.add_argument("--size", choices=SCALES, default="tiny")
    parser.add_argument("--only", help="workloads, comma-separated")
    parser.add_argument("--seconds", type=float, default=0.05, help="time spent repeating each workload")
    parser.add_argument("--ratio", type=float, default=60, help="fail below this mean speed")
    options = parser.parse_args()

    ours = launch_times([options.cruller, "check", "--timeout=600", "--"], options.only, options)
    theirs = {name: seconds for each in ours for name, seconds in oclgrind_time(each, options).items()}
    ratios = {name: seconds / ours[name] for name, seconds in theirs.items()}
    print(f"{'':14} {'cruller ms':>11} {'oclgrind ms':>12} {'ratio':>7}")
    for name, seconds in ours.items():
        peer = f"{theirs[name] * 1e3:12.1f} {ratios[name]:7.0f}" if name in theirs else f"{'skipped':>12}"
        print(f"{name:14} {seconds * 1e3:11.2f} {peer}")
    mean, least = statistics.geometric_mean(ratios.values()), min(ratios.values())
    print(f"no faults; {mean:.0f}x the speed of Oclgrind, and {least:.0f}x on the worst workload")
    sys.exit(0 if mean >= options.ratio else 1)


if __name__ == "__main__":
    main()
