#!/usr/bin/env python3
"""Kernels as applications write them: `applied.py LIBRARY[@DEVICE] [PEER ...]`. Needs pyopencl and numpy."""

import base64
from pathlib import Path

import numpy as np
from harness import Case, Local, main
from numpy import complex64, float16, float32, int32, uint8, uint32, uint64
from numpy.random import Generator
from varied import exactly

from bench import near, side_of


def life(rng: Generator, scale: float) -> Case:
    n = side_of(1024, scale)
    cells = rng.integers(2, size=(n, n), dtype=uint8)
    around = np.sum([np.roll(cells, (dy, dx), (0, 1)) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dx or dy], 0)
    return exactly(((around == 3) | (around == 2) & (cells == 1)).astype(uint8), [cells, int32(n)], (n, n))


def kmeans(rng: Generator, scale: float) -> Case:
    count, features = 16, 12
    points, centres = rng.random((int(2**16 * scale), features), float32), rng.random((count, features), float32)
    want = ((points[:, None] - centres) ** 2).sum(2).min(1)
    args = [points, centres, int32(count), int32(features)]
    return Case(np.empty_like(want), args, want.shape, None, lambda got: near(got, want))


def rays(rng: Generator, scale: float) -> Case:
    n, count = side_of(512, scale), 32
    spheres = rng.uniform([-4, -4, 8, 0.3], [4, 4, 12, 1], (count, 4)).astype(float32)
    centres, radii = spheres[:, :3].astype(float), spheres[:, 3]
    ray = np.dstack([*np.meshgrid(*[np.arange(n) / n - 0.5] * 2), np.ones((n, n))])
    ray /= np.linalg.norm(ray, axis=2, keepdims=True)
    along = ray @ centres.T
    inside = radii**2 - (centres**2).sum(1) + along**2
    depths = np.where(inside < 0, 1e9, along - np.sqrt(abs(inside)))
    depth, nearest = depths.min(2), depths.argmin(2)
    want = np.where(depth < 1e9, (centres[nearest, 2] - ray[..., 2] * depth) / radii[nearest], 0).clip(0)

    def check(got: np.ndarray) -> bool:
        # Rounding decides whether a ray grazes a sphere.
        return bool((abs(got - want) < 0.01).mean() > 0.998)

    return Case(np.empty((n, n), float32), [spheres, int32(count), int32(n)], (n, n), None, check)


def fft(rng: Generator, scale: float) -> Case:
    signals = rng.random((int(2**11 * scale), 512), float32).view(complex64)
    want = np.fft.fft(signals)
    return Case(np.empty_like(signals), [signals], (signals.size // 2,), (128,), lambda got: near(got, want))


def edits(rng: Generator, scale: float) -> Case:
    n, length = int(2**15 * scale), 20
    words, query = rng.integers(4, size=(n, length), dtype=uint8), rng.integers(4, size=length, dtype=uint8)
    row = [np.full(n, j, int32) for j in range(length + 1)]
    for i in range(length):
        above, row = row, [np.full(n, i + 1, int32)]
        for j in range(length):
            row.append(np.minimum(np.minimum(above[j + 1], row[j]) + 1, above[j] + (words[:, i] != query[j])))
    return exactly(row[-1], [words, query, int32(length)], (n,))


def darts(rng: Generator, scale: float) -> Case:
    n, throws = int(2**15 * scale), 64
    x, y = np.meshgrid(np.arange(n, dtype=uint64), np.arange(throws, dtype=uint64))
    for turn in range(10):
        product = x * 0xD256D193
        x[:], y[:] = product >> 32 ^ turn * 0x9E3779B9 % 2**32 ^ y, product % 2**32
    return exactly(((x >> 17) ** 2 + (y >> 17) ** 2 < 2**30).sum(0, uint32), [uint32(throws)], (n,))


def dct(rng: Generator, scale: float) -> Case:
    n = side_of(1536, scale)
    image = rng.integers(256, size=(n, n), dtype=uint8)
    basis = (np.cos(np.outer(np.arange(8), np.arange(8) + 0.5) * np.pi / 8) / 2).astype(float32)
    blocks = (image - float32(128)).reshape(n // 8, 8, n // 8, 8)
    want = np.einsum("vy,aybx,ux->avbu", basis, blocks, basis, optimize=True).reshape(n, n)
    return Case(np.empty((n, n), float32), [image, basis, int32(n)], (n, n), (8, 8), lambda got: near(got, want))


def encode(rng: Generator, scale: float) -> Case:
    data = rng.integers(256, size=int(3 * 2**21 * scale), dtype=uint8)
    return exactly(np.frombuffer(base64.b64encode(data.tobytes()), uint8), [data], (len(data) // 3,))


def forces(rng: Generator, scale: float) -> Case:
    n, count = int(2**15 * scale), 32
    atoms = np.pad(rng.random((n, 3)) + np.outer(np.arange(n), [1.5, 0, 0]), ((0, 0), (0, 1)))
    neighbours = ((np.arange(n) + rng.integers(1, 20, (count, n))) % n).astype(int32)
    gap = atoms - atoms[neighbours]
    square = (gap**2).sum(2, keepdims=True)
    want = np.where(square < 400, gap / square**4 * (2 / square**3 - 1), 0).sum(0)
    args = [atoms, neighbours, int32(count)]
    return Case(np.empty_like(want), args, (n,), None, lambda got: near(got, want, 1e-10), "cl_khr_fp64")


def softmax(rng: Generator, scale: float) -> Case:
    scores = rng.normal(size=(int(2**11 * scale), 1000)).astype(float16)
    want = np.exp(scores.astype(float32))
    want /= want.sum(1, keepdims=True)
    args = [scores, Local(4 * 128), int32(scores.shape[1])]
    return Case(np.empty_like(scores), args, (len(scores) * 128,), (128,), lambda got: near(got, want, 1e-3))


if __name__ == "__main__":
    kernels = Path(__file__).with_name("applied")
    main({path.stem: globals()[path.stem] for path in sorted(kernels.glob("*.cl"))}, kernels)
