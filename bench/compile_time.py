#!/usr/bin/env python3
"""Compile time where fixed costs do not hide it.

warm     builds the benchmark's kernels from SPIR-V on Cruller and on Intel's driver, both already loaded.
scaling  builds generated kernels at two sizes, ten times apart.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from versus_intel import INTEL_DRIVER, compile_cost

# One statement of each shape; {0} is its number.
SHAPES = {
    "arithmetic": "a = a * {0} + b; b ^= a >> 3; c += a & b;",
    "branches": "if (a & {0}) {{ out[b] = c; b += a; }} else c ^= in[a]; a += c;",
    "loops": "for (int j = 0; j < m; j++) {{ a += in[b + j]; b ^= a + {0}; }}",
    "exits": "a = a * {0} + in[b]; if (a == c) return; b += a;",
    "built-ins": "a += as_uint(exp(as_float(b))); b ^= clamp(a, {0}u, c);",
}


def scaling(build: Path, scratch: Path) -> None:
    for name, statement in SHAPES.items():
        costs = []
        for count in (200, 2000):
            head = "kernel void k(global uint *out, global const uint *in, int m) {\n"
            head += "uint i = get_global_id(0), a = in[i], b = i, c = m;\n"
            body = "\n".join(statement.format(number + 3) for number in range(count))
            (scratch / "k.cl").write_text(head + body + "out[i] = a + b + c; }")
            costs.append(compile_cost([build / "cruller", "build", scratch / "k.cl", "-o", "out"]))
        small, large = costs
        print(f"{name:12}", *(f"{small[f]:8.1f} to {large[f]:8.1f} {f} ({large[f] / small[f]:4.1f}x)" for f in small))


def time_builds(folder: Path) -> None:
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])

    def build(module: bytes) -> float:
        start = time.perf_counter()
        cl.Program(context, module).build()
        return time.perf_counter() - start

    modules = {path.stem: path.read_bytes() for path in sorted(folder.glob("*.spv"))}
    build(next(iter(modules.values())))
    print(json.dumps({name: min(build(module) for _ in range(2)) for name, module in modules.items()}))


def warm(build: Path, scratch: Path) -> None:
    for kernel in sorted(Path(__file__).with_name("kernels").glob("*.cl")):
        bitcode = scratch / "k.bc"
        clang = ["clang-15", "-c", "-target", "spir64", "-O0", "-emit-llvm", str(kernel), "-o", str(bitcode)]
        translate = ["llvm-spirv-15", "--spirv-max-version=1.2", str(bitcode), "-o", f"{scratch / kernel.stem}.spv"]
        if any(subprocess.run(step, capture_output=True, check=False).returncode for step in (clang, translate)):
            print(f"{kernel.stem:14} left out: Clang cannot turn it into SPIR-V")
            (scratch / f"{kernel.stem}.spv").unlink(missing_ok=True)

    def times(driver: Path, preload: str) -> dict[str, float]:
        (scratch / "only.icd").write_text(f"{driver}\n")
        env = {**os.environ, "OCL_ICD_VENDORS": str(scratch), "LD_PRELOAD": preload, "CRULLER_CACHE_DIR": ""}
        env |= {"PYOPENCL_NO_CACHE": "1", "PYTHONWARNINGS": "ignore"}
        command = [sys.executable, str(Path(__file__).resolve()), "warm", f"--worker={scratch}"]
        return dict(
            json.loads(subprocess.run(command, env=env, cwd=scratch, stdout=subprocess.PIPE, check=True).stdout)
        )

    ours, intel = times(build / "libcruller.so", ""), times(INTEL_DRIVER, str(build / "libcruller_vi915.so"))
    for name, seconds in ours.items():
        print(f"{name:14} {seconds * 1e3:8.2f} against {intel[name] * 1e3:8.1f} ms")
    print(f"Intel needs {statistics.geometric_mean(intel[name] / ours[name] for name in ours):.1f}x the time")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", choices=["warm", "scaling"])
    parser.add_argument("--build", type=Path, default="target/release", help="the folder with Cruller's files")
    parser.add_argument("--worker", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return time_builds(options.worker)
    with tempfile.TemporaryDirectory() as scratch:
        {"warm": warm, "scaling": scaling}[options.what](options.build.resolve(), Path(scratch))


if __name__ == "__main__":
    main()
