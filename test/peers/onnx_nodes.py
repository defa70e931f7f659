"""Writes random nodes as cases of TestONNX, with ONNX Runtime's results: python onnx_nodes.py DIR [COUNT [SEED]].

They have what ONNX's own tests lack: old opsets, odd and empty shapes, rare attributes, and the domain com.microsoft.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from onnx import helper
from onnxruntime.capi import onnxruntime_pybind11_state as errors

import onnx_draws_microsoft
import onnx_draws_standard
from onnx_draws import Draw, Node
from onnx_runtime import port, write_with_results

REFUSALS = (errors.Fail, errors.InvalidArgument, errors.InvalidGraph, errors.NotImplemented, errors.RuntimeException)
FAMILIES: list[Callable[[Draw], Node]] = [*onnx_draws_standard.FAMILIES, *onnx_draws_microsoft.FAMILIES]


def record(folder: Path, node: Node) -> bool:
    """Writes a case, unless ONNX Runtime refuses it."""
    names = ["" if value is None else f"x{i}" for i, value in enumerate(node.inputs)]
    while names and not names[-1]:
        names.pop()
    inputs = {name: np.asarray(value) for name, value in zip(names, node.inputs, strict=False) if value is not None}
    domain, _, op = node.op.rpartition(".")
    attributes = {name: value for name, value in node.attributes.items() if value is not None}
    proto = helper.make_node(op, names, node.outputs, domain=domain)
    proto.attribute.extend(helper.make_attribute(name, value) for name, value in attributes.items())
    wanted = [helper.make_empty_tensor_value_info(name) for name in node.outputs if name]
    graph = helper.make_graph([proto], op, [port(*item) for item in inputs.items()], wanted)
    opsets = [helper.make_opsetid("", node.opset), helper.make_opsetid("com.microsoft", 1)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=10)
    try:
        write_with_results(folder, model, inputs)
    except REFUSALS:
        return False
    return True


def main(root: str, count: str = "20", seed: str = "0") -> None:
    for family in FAMILIES:
        draw, name = Draw(int(seed)), family.__name__
        nodes = [family(draw) for _ in range(int(count))]
        recorded = sum(record(Path(root) / f"{name}_{i}_{node.op.split('.')[-1]}", node) for i, node in enumerate(nodes))
        if 2 * recorded < len(nodes):
            sys.exit(f"{name}: ONNX Runtime runs only {recorded} of {count} nodes")


if __name__ == "__main__":
    main(*sys.argv[1:])
