"""Writes the project's own ONNX cases, with ONNX Runtime's results: python onnx_cases.py ../testdata/onnx."""

import sys
from pathlib import Path

import numpy as np
import onnx.parser

from onnx_runtime import write_with_results

HEADER = '<ir_version: 10, opset_import: ["": %d, "local": 1, "com.microsoft": 1]>'

MODELS = {
    "functions": """
        main (float[2, 3] x) => (y) <float[3] bias = {1, 2, 3}> {
            half = local.Less(x, bias)
            y = local.Less(bias, half)
        }
        <domain: "local", opset_import: ["": 21]>
        Less (a, b) => (c) {
            negative = Neg(b)
            c = Add(a, negative)
        }""",
    "elementwise": """
        main (float[2, 4] x, float[4] slope) => (y) <float low = {-0.5}, float power = {2}> {
            leaky = PRelu(x, slope)
            clipped = Clip(leaky, low)
            squared = Pow(clipped, power)
            gate = HardSigmoid<alpha = 0.3>(x)
            greater = Greater(x, slope)
            picked = Where(greater, squared, gate)
            y = LogSoftmax<axis = 0>(picked)
        }""",
    "shapes": """
        main (float[2, 3, 4] x) => (y)
        <int64[1] last = {-1}, int64[1] before = {-9}, int64[1] back = {-2}, int64[6] pads = {0, 1, 0, 0, 2, 1}> {
            reversed = Slice(x, last, before, last, back)
            padded = Pad<mode = "reflect">(reversed, pads)
            turned = Transpose<perm = [2, 0, 1]>(padded)
            first, rest = Split<axis = 2, num_outputs = 2>(turned)
            joined = Concat<axis = 1>(rest, first)
            sizes = Shape<start = 2>(x)
            shape = Concat<axis = 0>(sizes, last)
            y = Reshape(joined, shape)
        }""",
    "indexing": """
        main (float[3, 4] x) => (y) <int64[2, 1] rows = {-1, 0}, int64 axis = {1}, int64[1] two = {2}> {
            best, places = TopK(x, two)
            scattered = ScatterElements<axis = 1, reduction = "mul">(x, places, best)
            picked = GatherND(scattered, rows)
            sums = CumSum<reverse = 1, exclusive = 1>(picked, axis)
            y = ReduceLogSumExp<noop_with_empty_axes = 1>(sums)
        }""",
    "convolution": """
        main (float[1, 2, 6, 6] x, float[2, 1, 2, 3] w) => (y) <float[2] scale = {0.5, 2}, float[2] bias = {3, 4}> {
            mixed = Conv<group = 2, auto_pad = "SAME_UPPER">(x, w, bias)
            normed = BatchNormalization(mixed, scale, bias, bias, scale)
            pooled = MaxPool<kernel_shape = [3, 3], strides = [2, 2], ceil_mode = 1>(normed)
            grown = ConvTranspose<strides = [2, 1], pads = [1, 0, 0, 1]>(pooled, w)
            y = AveragePool<kernel_shape = [2, 2], pads = [0, 1, 1, 0]>(grown)
        }""",
    "detection": """
        main (float[1, 1, 4, 5] x) => (y, kept)
        <float[4] scales = {1, 1, 1.5, 2}, float[3, 4] boxes = {0, 0, 4, 4, 0.5, 0, 4, 4, 3, 2, 8, 5},
         float[1, 1, 3] scores = {0.5, 0.9, 0.7}, int64[3] images = {0, 0, 0}, int64[1] most = {3},
         int64[1] first = {0}, float[1] overlap = {0.5}> {
            larger = Resize<mode = "cubic">(x, "", scales)
            y = RoiAlign<output_height = 2, output_width = 2>(larger, boxes, images)
            batch = Unsqueeze(boxes, first)
            kept = NonMaxSuppression(batch, scores, most, overlap)
        }""",
    "recurrent": """
        main (float[3, 2, 2] x, float[2, 8, 2] w, float[1, 6, 2] u) => (y, c) <int32[2] lengths = {2, 1}> {
            "", h, c = LSTM<hidden_size = 2, direction = "bidirectional">(x, w, w)
            y = GRU<hidden_size = 2, direction = "reverse">(h, u, u, "", lengths)
        }""",
    "attention": """
        main (float[1, 3, 8] x, float[1, 3, 2] angles) => (y) <float[8] scale = {1, 2, 3, 4, 4, 3, 2, 1}> {
            cos = Cos(angles)
            sin = Sin(angles)
            turned = RotaryEmbedding<num_heads = 2>(x, cos, sin)
            mixed = Attention<q_num_heads = 2, kv_num_heads = 2, is_causal = 1>(turned, turned, x)
            normed = RMSNormalization(mixed, scale)
            y = Einsum<equation = "bsd,btd->bst">(normed, x)
        }""",
    "control": """
        main (float[3, 2] x) => (y) <int64 turns = {3}, bool yes = {1}> {
            parts = SplitToSequence<keepdims = 0>(x)
            last, all = Loop(turns, yes, x) <body = turn (int64 i, bool on, float[3, 2] sum) => (bool more, next, part) {
                more = Identity(on)
                part = SequenceAt(parts, i)
                later = Cast<to = 9>(i)
                next = If(later) <
                    then_branch = adding () => (float[3, 2] added) { added = Add(sum, part) },
                    else_branch = negating () => (float[3, 2] negated) { negated = Neg(sum) }>
            }>
            y = Scan(last, all) <num_scan_inputs = 2, scan_input_directions = [1, 0],
                body = step (float[2] a, float[2] b) => (float[2] both) { both = Mul(a, b) }>
        }""",
    "signal": """
        main (float[1, 16, 1] x) => (y) <int64 size = {8}, int64 hop = {4}, int64[1] parts = {-1}> {
            window = HannWindow(size)
            spectra = STFT(x, hop, window)
            back = DFT<inverse = 1>(spectra)
            y = ReduceL2<keepdims = 0>(back, parts)
        }""",
    "quantized": """
        main (float[2, 3] x) => (y) <int8[3, 2] w = {5, -60, 33, 7, -12, 50}, float step = {0.07}, int8 middle = {3}> {
            steps, scale, zero = DynamicQuantizeLinear(x)
            sums = MatMulInteger(steps, w, zero, middle)
            floats = Cast<to = 1>(sums)
            scaled = Mul(floats, scale)
            small = Mul(scaled, step)
            again = QuantizeLinear(small, step, middle)
            y = DequantizeLinear(again, step, middle)
        }""",
    "microsoft": """
        main (float[1, 3, 4] x, float[4] scale) => (y)
        <int32[1] length = {2}, uint8[1, 1, 8] packed = {27, 228, 0, 0, 0, 0, 0, 0}, float[1] step = {0.1}> {
            mixed = com.microsoft.MultiHeadAttention<num_heads = 2>(x, x, x, "", length)
            normed = com.microsoft.SkipLayerNormalization(mixed, x, scale)
            active = com.microsoft.BiasGelu(normed, scale)
            y = com.microsoft.MatMulNBits<K = 4, N = 1, bits = 4, block_size = 16>(active, packed, step)
        }""",
}

if __name__ == "__main__":
    for name, text in MODELS.items():
        header = HEADER % (23 if name == "attention" else 21)  # ONNX Runtime lacks some ops in 23
        model, random = onnx.parser.parse_model(header + text), np.random.default_rng(0)
        shapes = {given.name: [dim.dim_value for dim in given.type.tensor_type.shape.dim] for given in model.graph.input}
        inputs = {key: random.standard_normal(shape, np.float32) for key, shape in shapes.items()}
        write_with_results(Path(sys.argv[1]) / name, model, inputs)
