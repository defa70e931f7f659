"""Checks exported models with onnx.checker, and runs them with ONNX Runtime.

Each subfolder of the argument has a model.onnx, and .npz files of inputs with Strut's outputs.
"""

import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime


def check(path: Path) -> float:
    """Returns the largest difference."""
    onnx.checker.check_model(path, full_check=True)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(path, options)
    differences = []
    for file in path.parent.glob("*.npz"):
        run = np.load(file)
        results = session.run(None, {port.name: run[port.name] for port in session.get_inputs()})
        for port, got in zip(session.get_outputs(), results, strict=True):
            want = run[port.name]
            np.testing.assert_allclose(got, want, 1e-4, 1e-4, err_msg=port.name, strict=True)
            differences.append(float(np.abs(got.astype(float) - want).max(initial=0)))
    return max(differences)


def main() -> None:
    paths, failures = sorted(Path(sys.argv[1]).glob("*/model.onnx")), 0
    for path in paths:
        try:
            print(f"{path.parent.name}: within {check(path):.1e}")
        except Exception as error:  # ONNX Runtime's errors have no other base
            print(f"{path.parent.name}: FAILED: {error}")
            failures += 1
    sys.exit(failures > 0 or not paths)


if __name__ == "__main__":
    main()
