#!/usr/bin/env python3
"""Times other people's libraries: `libraries.py LIBRARY [PEER ...] [--only a,b]`.

Needs pyopencl, mako, reikna, loopy and pyclesperanto from pip, and Debian's libclblast1.
"""

import argparse
import ctypes
import json
import statistics
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from harness import only_driver

# Does the work once, and says whether what it gave is right.
Job = tuple[Callable[[], Any], Callable[[Any], bool]]
rng = np.random.default_rng(0)


def upload(queue: Any, data: np.ndarray) -> Any:
    import pyopencl.array

    return pyopencl.array.to_device(queue, data)


def near(want: np.ndarray) -> Callable[[Any], bool]:
    return lambda got: bool(np.abs(got.get() - want).max() <= 1e-3 * np.abs(want).max())


def same(want: np.ndarray) -> Callable[[Any], bool]:
    return lambda got: bool((got.get() == want).all())


def scan(queue: Any) -> Job:
    from pyopencl.array import cumsum

    data = rng.integers(100, size=2**22, dtype=np.int32)
    return partial(cumsum, upload(queue, data)), same(data.cumsum())


def dot(queue: Any) -> Job:
    import pyopencl.array

    data = rng.random(2**22, np.float32)
    return partial(pyopencl.array.dot, *[upload(queue, data)] * 2), near(data.astype(float) @ data)


def radix_sort(queue: Any) -> Job:
    from pyopencl.algorithm import RadixSort

    data = rng.integers(2**16, size=2**19, dtype=np.int32)
    sort, keys = RadixSort(queue.context, "int *a", key_expr="a[i]", sort_arg_names=["a"]), upload(queue, data)
    return lambda: sort(keys, key_bits=16)[0][0], same(np.sort(data))


def bitonic_sort(queue: Any) -> Job:
    from pyopencl.bitonic_sort import BitonicSort

    data = rng.random(2**18, np.float32)
    sort, keys = BitonicSort(queue.context), upload(queue, data)
    return lambda: sort(keys.copy())[0], same(np.sort(data))


def normals(queue: Any) -> Job:
    from pyopencl.clrandom import PhiloxGenerator

    generator = PhiloxGenerator(queue.context, seed=1)
    return partial(generator.normal, queue, 2**22, np.float32), lambda got: abs(got.get().std() - 1) < 0.01


def clblast(routine: str, queue: Any, *args: Any) -> None:
    def native(arg: Any) -> Any:
        kinds = {int: ctypes.c_size_t, float: ctypes.c_float}
        return kinds[type(arg)](arg) if type(arg) in kinds else ctypes.c_void_p(arg.data.int_ptr)

    function = getattr(ctypes.CDLL("libclblast.so.1"), f"CLBlast{routine}")
    if status := function(*map(native, args), ctypes.byref(ctypes.c_void_p(queue.int_ptr)), None):
        raise RuntimeError(f"CLBlast's status is {status}")


ROW_MAJOR, AS_IS = 101, 111


def gemm(queue: Any, n: int) -> Job:
    data = rng.random((n, n), np.float32)
    a, c = upload(queue, data), upload(queue, 0 * data)
    call = partial(clblast, "Sgemm", queue, ROW_MAJOR, AS_IS, AS_IS, n, n, n, 1.0, a, 0, n, a, 0, n, 0.0, c, 0, n)
    return call, lambda _: near(data @ data)(c)


def gemv(queue: Any) -> Job:
    n = 2000
    data = rng.random((n, n), np.float32)
    a, y = upload(queue, data), upload(queue, 0 * data[0])
    call = partial(clblast, "Sgemv", queue, ROW_MAJOR, AS_IS, n, n, 1.0, a, 0, n, a, 0, 1, 0.0, y, 0, 1)
    return call, lambda _: near(data @ data[0])(y)


def reikna(queue: Any, computation: Any, want: np.ndarray, *inputs: np.ndarray) -> Job:
    from reikna.cluda import ocl_api

    thread = ocl_api().Thread(queue)
    out = thread.empty_like(computation.parameter.output)
    call = partial(computation.compile(thread), out, *map(thread.to_device, inputs))
    return call, lambda _: near(want)(out)


def fft(queue: Any) -> Job:
    from reikna.fft import FFT

    data = rng.random((512, 2048), np.float32).view(np.complex64)
    return reikna(queue, FFT(data), np.fft.fft2(data), data)


def matrix_product(queue: Any) -> Job:
    from reikna.linalg import MatrixMul

    data = rng.random((384, 384), np.float32)
    return reikna(queue, MatrixMul(data, data), data @ data, data, data)


def tiles(queue: Any) -> Job:
    import loopy

    data = rng.random((384, 384), np.float32)
    kernel = loopy.make_kernel("{[i,j,k]: 0<=i,j,k<n}", "c[i,j] = sum(k, a[i,k]*b[k,j])", lang_version=(2018, 2))
    kernel = loopy.split_iname(kernel, "i", 16, outer_tag="g.1", inner_tag="l.1")
    kernel = loopy.split_iname(kernel, "j", 16, outer_tag="g.0", inner_tag="l.0")
    run, a = kernel.executor(queue.context), upload(queue, data)
    return lambda: run(queue, a=a, b=a)[1][0], near(data @ data)


def filtered(queue: Any, name: str, reduce: Callable[..., np.ndarray]) -> Job:
    import pyclesperanto

    data = rng.random((512, 512), np.float32)
    want = reduce(np.lib.stride_tricks.sliding_window_view(np.pad(data, 2, "edge"), (5, 5)), axis=(2, 3))
    pyclesperanto.wait_for_kernel_to_finish(True)
    return partial(getattr(pyclesperanto, name), pyclesperanto.push(data), radius_x=2, radius_y=2), near(want)


JOBS: dict[str, Callable[[Any], Job]] = {
    "pyopencl_scan": scan,
    "pyopencl_dot": dot,
    "pyopencl_radix": radix_sort,
    "pyopencl_bitonic": bitonic_sort,
    "pyopencl_normals": normals,
    "clblast_gemm_300": partial(gemm, n=300),
    "clblast_gemm_1024": partial(gemm, n=1024),
    "clblast_gemv": gemv,
    "reikna_fft": fft,
    "reikna_matmul": matrix_product,
    "loopy_matmul": tiles,
    "cle_mean": partial(filtered, name="mean_filter", reduce=np.mean),
    "cle_median": partial(filtered, name="median", reduce=np.median),
}


def worker(names: list[str]) -> None:
    import pyopencl as cl

    context = cl.Context(cl.get_platforms()[0].get_devices()[:1])
    queue = cl.CommandQueue(context)
    for name in names:
        run, check = JOBS[name](queue)
        result, times = run(), list[float]()
        queue.finish()
        is_right = check(result)
        while is_right and sum(times) < 0.2:
            start = time.perf_counter()
            run()
            queue.finish()
            times.append(time.perf_counter() - start)
        print(json.dumps({name: statistics.median(times) if times else None}), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("drivers", nargs="+", metavar="LIBRARY", help="the subject, then its peers")
    parser.add_argument("--only", type=lambda names: names.split(","), default=list(JOBS))
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.worker:
        return worker(options.only)
    results = []
    for library in options.drivers:
        with only_driver(library) as env:
            command = [sys.executable, *sys.argv, "--worker"]
            lines = subprocess.run(command, env=env, stdout=subprocess.PIPE, text=True, check=False).stdout.splitlines()
        results.append(
            {name: took for line in lines if line.startswith("{") for name, took in json.loads(line).items()}
        )
    for name in options.only:
        print(
            f"{name:18}", *(f"{1e3 * took:9.2f} ms" if (took := row.get(name)) else "      FAILED" for row in results)
        )
    subject, *peers = results
    for number, peer in enumerate(peers, 1):
        ratios = [peer[name] / subject[name] for name in options.only if peer.get(name) and subject.get(name)]
        print(f"{statistics.geometric_mean(ratios or [1]):.2f}x the speed of [{number}], on {len(ratios)} jobs")
    sys.exit(0 if all(subject.get(name) for name in options.only) else 1)


if __name__ == "__main__":
    main()
