"""Writes the project's own ONNX cases, with ONNX Runtime's results: python onnx_cases.py ../testdata/onnx."""

import sys
from pathlib import Path

import numpy as np
import onnx.parser
import onnxruntime

from onnx_suite import write

HEADER = '<ir_version: 10, opset_import: ["": 21, "local": 1]>'

MODELS = {
    "functions": """
        main (float[2, 3] x) => (float[2, 3] y) <float[3] bias = {1, 2, 3}> {
            half = local.Less(x, bias)
            y = local.Less(bias, half)
        }
        <domain: "local", opset_import: ["": 21]>
        Less (a, b) => (c) {
            negative = Neg(b)
            c = Add(a, negative)
        }""",
}

if __name__ == "__main__":
    for name, text in MODELS.items():
        model = onnx.parser.parse_model(HEADER + text)
        session = onnxruntime.InferenceSession(model.SerializeToString())
        random = np.random.default_rng(0)
        inputs = {port.name: random.standard_normal(port.shape, np.float32) for port in session.get_inputs()}
        write(Path(sys.argv[1]) / name, model, list(inputs.values()), session.run(None, inputs))
