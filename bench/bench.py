#!/usr/bin/env python3
"""The standard workloads: `bench.py LIBRARY[@DEVICE] [PEER ...]`. Needs pyopencl and numpy."""

import hashlib
import math
from pathlib import Path

import numpy as np
from harness import Case, Image, Local, main
from numpy import float32, int32, uint32
from numpy.random import Generator


def near(got: np.ndarray, want: np.ndarray, tolerance: float = 1e-4) -> bool:
    return bool(np.abs(got - want).max() <= tolerance * np.abs(want).max())


def side_of(side: int, scale: float) -> int:
    return int(side * math.sqrt(scale))


def saxpy(rng: Generator, scale: float) -> Case:
    n = int(2**22 * scale)
    x, y = rng.random((2, n), float32)
    return Case(np.empty(n, float32), [x, y, float32(1.5)], (n,), None, lambda got: near(got, 1.5 * x + y))


def sgemm(rng: Generator, scale: float, rows: int, group: tuple[int, int], needs: str = "") -> Case:
    n = side_of(512, scale)
    a, b = rng.standard_normal((2, n, n), float32)
    return Case(np.empty((n, n), float32), [a, b, int32(n)], (n, n // rows), group, lambda c: near(c, a @ b), needs)


def sgemm_tiled(rng: Generator, scale: float) -> Case:
    return sgemm(rng, scale, 1, (16, 16))


def sgemm_shuffle(rng: Generator, scale: float) -> Case:
    return sgemm(rng, scale, 8, (16, 1), "cl_intel_subgroups")


def nbody(rng: Generator, scale: float) -> Case:
    n = int(4096 * scale)
    body = rng.random((n, 4), float32)

    def check(got: np.ndarray) -> bool:
        some = rng.choice(n, 64, replace=False)
        d = body[None, :, :3].astype(float) - body[some, None, :3]
        pull = body[:, 3] * ((d * d).sum(2) + 0.01) ** -1.5
        return near(got[some, :3], (d * pull[..., None]).sum(1), 1e-3) and not got[:, 3].any()

    return Case(np.empty((n, 4), float32), [body, int32(n)], (n,), (64,), check)


def mandelbrot(rng: Generator, scale: float) -> Case:
    side, limit = side_of(512, scale), 256

    def check(got: np.ndarray) -> bool:
        y, x = rng.integers(side, size=(2, 4096))
        c = (-2 + 2.5 * x / side) + 1j * (-1.25 + 2.5 * y / side)
        z, steps = np.zeros_like(c), np.zeros(len(c), int)
        for _ in range(limit):
            inside = abs(z) <= 2
            z[inside] = z[inside] ** 2 + c[inside]
            steps += inside
        return got.min() >= 1 and (got[y, x] != steps).mean() < 0.01  # Rounding moves a few edge pixels.

    return Case(np.empty((side, side), int32), [int32(side), int32(limit)], (side, side), (16, 4), check)


def reduce(rng: Generator, scale: float) -> Case:
    n = int(2**22 * scale)
    data = rng.integers(2**20, size=(n // 256, 256), dtype=uint32)
    return Case(np.empty(n // 256, uint32), [data, Local(1024)], (n,), (256,), lambda s: (s == data.sum(1)).all())


def bitonic(rng: Generator, scale: float) -> Case:
    n = int(2**20 * scale)
    keys = rng.integers(2**32, size=(n // 256, 256), dtype=uint32)
    return Case(np.empty_like(keys), [keys], (n // 2,), (128,), lambda got: (got == np.sort(keys)).all())


def histogram(rng: Generator, scale: float) -> Case:
    groups = int(256 * scale)
    data = rng.integers(256, size=(groups, 256 * 64), dtype=np.uint8)
    want = np.array([np.bincount(row, minlength=256) for row in data], uint32)
    return Case(np.empty_like(want), [data, int32(64)], (groups * 256,), (256,), lambda got: (got == want).all())


def convolve(rng: Generator, scale: float) -> Case:
    side = side_of(1024, scale)
    image, weight = rng.random((side, side), float32), rng.random(49, float32)
    padded = np.pad(image, 2, "edge")
    want = sum(weight[5 * y + x] * padded[y : y + side, x : x + side] for y in range(5) for x in range(5))
    args = [image, int32(2).tobytes() + weight.tobytes(), int32(side)]
    return Case(np.empty_like(image), args, (side, side), (16, 16), lambda got: near(got, np.asarray(want)))


def black_scholes(rng: Generator, scale: float) -> Case:
    n, rate, sigma = int(2**20 * scale), 0.02, 0.3
    spot, strike, years = (rng.uniform(low, high, n).astype(float32) for low, high in ((5, 30), (1, 100), (0.25, 10)))

    def check(got: np.ndarray) -> bool:
        cdf = np.vectorize(lambda d: 0.5 * math.erfc(-d / math.sqrt(2)))
        s, k, t = (column[::61].astype(float) for column in (spot, strike, years))
        d1 = (np.log(s / k) + (rate + sigma**2 / 2) * t) / (sigma * np.sqrt(t))
        want = s * cdf(d1) - k * np.exp(-rate * t) * cdf(d1 - sigma * np.sqrt(t))
        return near(got[::61], want, 2e-6) and bool(np.isfinite(got).all())

    return Case(np.empty(n, float32), [spot, strike, years, float32(rate), float32(sigma)], (n,), None, check)


def sha256(rng: Generator, scale: float) -> Case:
    n = int(2**19 * scale)

    def check(got: np.ndarray) -> bool:
        some = rng.integers(n, size=2048).tolist()
        return all(got[i] == int(hashlib.sha256(i.to_bytes(4, "big")).hexdigest()[:8], 16) for i in some)

    return Case(np.empty(n, uint32), [], (n,), (64,), check)


def transpose(rng: Generator, scale: float) -> Case:
    side = side_of(2048, scale)
    a = rng.random((side, side), float32)
    return Case(np.empty_like(a), [a, int32(side)], (side, side), (16, 16), lambda got: (got == a.T).all())


def spmv(rng: Generator, scale: float) -> Case:
    n = int(2**17 * scale)
    start = np.concatenate([[0], rng.integers(1, 32, n).cumsum()]).astype(int32)
    column = rng.integers(n, size=start[-1], dtype=int32)
    value, x = rng.random(start[-1], float32), rng.random(n, float32)
    want = np.add.reduceat(value * x[column], start[:-1])
    return Case(np.empty(n, float32), [start, column, value, x], (n,), (64,), lambda got: near(got, want))


def fp64_divide(rng: Generator, scale: float) -> Case:
    n = int(2**19 * scale)
    a, b = np.exp(rng.uniform(-20, 20, (2, n)))
    want = a
    for _ in range(8):
        want = np.sqrt(want / b + 1)
    return Case(np.empty(n), [a, b], (n,), None, lambda got: (got == want).all(), "cl_khr_fp64")


def resize(rng: Generator, scale: float) -> Case:
    side = side_of(512, scale)
    pixels = rng.integers(256, size=(side, side, 4), dtype=np.uint8)
    want = pixels / float32(255)
    for axis in (0, 1):
        at = np.arange(2 * side)
        other = np.clip(at // 2 + np.where(at % 2, 1, -1), 0, side - 1)
        want = 0.75 * want.take(at // 2, axis) + 0.25 * want.take(other, axis)
    out = np.empty(want.shape, float32)
    return Case(out, [Image(pixels)], (2 * side, 2 * side), (16, 4), lambda got: near(got, want, 5e-3))


if __name__ == "__main__":
    kernels = Path(__file__).with_name("kernels")
    main({path.stem: globals()[path.stem] for path in sorted(kernels.glob("*.cl"))}, kernels)
