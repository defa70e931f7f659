"""Gives a case of TestONNX the results of ONNX Runtime."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime

from onnx_suite import write


def session_of(model: onnx.ModelProto) -> onnxruntime.InferenceSession:
    """It runs the graph as it stands."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def port(name: str, value: np.ndarray) -> onnx.ValueInfoProto:
    return onnx.helper.make_tensor_value_info(name, onnx.helper.np_dtype_to_tensor_dtype(value.dtype), value.shape)


def write_with_results(folder: Path, model: onnx.ModelProto, inputs: dict[str, np.ndarray]) -> None:
    """An output that the model does not describe gets the dtype and shape of its result."""
    session = session_of(model)
    outputs = session.run(None, inputs)
    for info, value in zip(model.graph.output, outputs, strict=True):
        if not info.type.HasField("tensor_type"):
            info.CopyFrom(port(info.name, value))
    write(folder, model, [inputs[given.name] for given in session.get_inputs()], outputs)
