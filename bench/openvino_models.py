#!/usr/bin/env python3
"""Compares OpenVINO's GPU plug-in with its CPU plug-in, in `f32` and `f16`.

cruller exec --i915 -- openvino_models.py [MODEL ...]

A model is a network below, with seeded weights, or a file that OpenVINO reads. The default is every network.
"""

import argparse
import sys
from collections.abc import Callable

import numpy as np
import openvino as ov
import openvino.opset13 as op

# Of the largest output.
TOLERANCES = {"f32": 1e-4, "f16": 2e-2}
# For the dimensions that a model's file leaves open: a batch of one, then this.
OPEN_LENGTH = 32

random = np.random.default_rng(1)


def weights(*shape: int) -> ov.Node:
    return op.constant((random.standard_normal(shape) / np.sqrt(np.prod(shape[1:]))).astype(np.float32))


def integers(*values: int) -> ov.Node:
    return op.constant(np.array(values, np.int64))


def convolve(x: ov.Node, channels: int, size: int, stride: int = 1) -> ov.Node:
    kernel, padding = weights(channels, x.shape[1], size, size), [size // 2] * 2
    return op.relu(op.convolution(x, kernel, [stride] * 2, padding, padding, [1, 1]) + weights(1, channels, 1, 1))


def dense(x: ov.Node, width: int) -> ov.Node:
    return op.matmul(x, weights(width, x.shape[len(x.shape) - 1]), False, True)


def convolutional(x: ov.Node) -> ov.Node:
    """Residual blocks with depthwise layers: enough of them for the plug-in to choose its blocked layouts."""
    x = op.max_pool(convolve(x, 32, 3, stride=2), [2, 2], [1, 1], [0, 0], [0, 0], [2, 2]).output(0)
    for _ in range(6):
        depthwise = op.group_convolution(convolve(x, 32, 3), weights(32, 1, 1, 3, 3), [1, 1], [1, 1], [1, 1], [1, 1])
        x = op.add(x, convolve(depthwise, 32, 1))
    return op.convolution_backprop_data(x, weights(32, 16, 2, 2), [2, 2])


def attention(x: ov.Node) -> ov.Node:
    """Two blocks of a causal transformer, with four heads."""
    batch, tokens, width = x.shape
    heads_first = integers(0, 2, 1, 3)
    for _ in range(2):
        normal = op.mvn(x, integers(2), True, 1e-5, "inside_sqrt")
        split = (op.reshape(dense(normal, width), integers(batch, tokens, 4, -1), False) for _ in range(3))
        heads = op.scaled_dot_product_attention(*(op.transpose(part, heads_first) for part in split), causal=True)
        x = x + dense(op.reshape(op.transpose(heads, heads_first), integers(batch, tokens, width), False), width)
        x = x + dense(op.gelu(dense(x, 2 * width), "erf"), width)
    return x


def recurrent(x: ov.Node) -> ov.Node:
    """An LSTM, and a classifier on each of its steps."""
    (batch, steps, width), hidden = x.shape, 48
    state, lengths = op.constant(np.zeros((batch, 1, hidden), np.float32)), integers(*[steps] * batch)
    gates = [op.unsqueeze(weights(4 * hidden, size), 0) for size in (width, hidden)]
    cells = op.lstm_sequence(x, state, state, lengths, *gates, weights(1, 4 * hidden), hidden, "forward")
    return op.softmax(dense(op.squeeze(cells.output(0), 1), 10), 2)


NETWORKS: dict[str, tuple[Callable[[ov.Node], ov.Node], list[int]]] = {
    "convolutional": (convolutional, [1, 3, 64, 64]),
    "batched": (convolutional, [16, 3, 32, 32]),
    "attention": (attention, [2, 40, 128]),
    "recurrent": (recurrent, [3, 12, 20]),
}


def load(core: ov.Core, name: str) -> ov.Model:
    if name not in NETWORKS:
        return core.read_model(name)
    network, shape = NETWORKS[name]
    x = op.parameter(shape, np.float32)
    return ov.Model([op.result(network(x))], [x])


def random_input(port: ov.Output) -> np.ndarray:
    """Integers are 0 or 1, which suit tokens and masks alike."""
    sizes = enumerate(port.get_partial_shape())
    shape = [size.get_length() if size.is_static else OPEN_LENGTH if axis else 1 for axis, size in sizes]
    kind = port.get_element_type()
    return (random.standard_normal(shape) if kind.is_real() else random.integers(0, 2, shape)).astype(kind.to_dtype())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("models", nargs="*", default=list(NETWORKS), metavar="MODEL", help=", ".join(NETWORKS))
    names, core, passed = parser.parse_args().models, ov.Core(), True
    for name in names:
        model = load(core, name)
        inputs = [random_input(port) for port in model.inputs]
        expected = core.compile_model(model, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(inputs)[0]
        for precision, tolerance in TOLERANCES.items():
            found = core.compile_model(model, "GPU", {"INFERENCE_PRECISION_HINT": precision})(inputs)[0]
            error = np.abs(found - expected).max() / np.abs(expected).max()
            passed &= bool(error <= tolerance)
            print(f"{name} {precision}: {error:.1e} {'ok' if error <= tolerance else 'WRONG'}", flush=True)
    sys.exit(not passed)


if __name__ == "__main__":
    main()
