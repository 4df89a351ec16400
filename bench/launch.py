#!/usr/bin/env python3
"""The cost of launching: `launch.py LIBRARY[@DEVICE] [PEER ...]`. Needs a C compiler and the ICD loader.

Times an empty launch with `clFinish`, and a long chain of launches that wait for each other's events. Fails if the
first costs more than on a peer, or if the chain needs more memory than one of a tenth of its length.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

# What the allocator may add to the peak by chance. A leak of 8 bytes a launch is twice this.
SLACK_KIB = 4096


def measure(program: Path, spec: str, options: argparse.Namespace) -> dict[str, float]:
    library, _, device = spec.partition("@")
    scratch = program.parent
    (scratch / "only.icd").write_text(library + "\n")
    env = os.environ | dict.fromkeys(("OCL_ICD_VENDORS", "XDG_CACHE_HOME", "POCL_CACHE_DIR"), str(scratch))
    command = [str(program), device, str(options.round_trips), str(options.chained)]
    result = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=False)
    if result.returncode != 0:
        sys.exit(f"{spec} failed with status {result.returncode}")
    figures: dict[str, float] = json.loads(result.stdout)
    return figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("drivers", nargs="+", metavar="LIBRARY[@DEVICE]", help="the subject, then its peers")
    parser.add_argument("--round-trips", type=int, default=20_000, help="launches that are each waited for")
    parser.add_argument("--chained", type=int, default=1_000_000, help="launches in the chain")
    options = parser.parse_args()
    if min(options.round_trips, options.chained) < 10:
        parser.error("each count must be at least 10")

    with tempfile.TemporaryDirectory() as scratch:
        program = Path(scratch, "launch")
        subprocess.run(["cc", "-O2", Path(__file__).with_suffix(".c"), "-lOpenCL", "-o", program], check=True)
        results = [measure(program, spec, options) for spec in options.drivers]

    print(f"{'launch + finish us':>18} {'chained us':>11} {'growth KiB':>11}")
    for spec, row in zip(options.drivers, results, strict=True):
        print(f"{row['round_trip'] * 1e6:18.2f} {row['chained'] * 1e6:11.2f} {row['growth']:11}  {spec}")
    subject, *peers = results
    quick = all(subject["round_trip"] <= peer["round_trip"] for peer in peers)
    sys.exit(0 if quick and subject["growth"] <= SLACK_KIB else 1)


if __name__ == "__main__":
    main()
