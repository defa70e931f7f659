"""Random nodes of ONNX's own domain."""

import numpy as np

from onnx_draws import Attribute, Draw, Node, float32, int64, node


def elementwise(d: Draw) -> Node:
    op = d.word("""Abs Neg Sign Ceil Floor Round Erf Relu Sigmoid Softsign Softplus Elu Selu Celu LeakyRelu HardSigmoid
        HardSwish Mish Gelu ThresholdedRelu Shrink IsNaN IsInf Clip NonZero Size Shape""")
    return node(op, d.pick(10, 13, 21, 21), d.floats(*d.shape(1)) * 3)


def broadcasting(d: Draw) -> Node:
    op, shape = d.word("Add Sub Mul Div Mod Max Min Sum Mean Less Equal Pow PRelu"), d.shape(0)
    a, b = d.values(*shape), d.floats(*[d.pick(size, 1) for size in shape[d.number(0, len(shape)) :]])
    b = np.array(np.ceil(abs(b) * 2) * (1 if op == "Pow" else np.sign(b)), a.dtype)
    return node(op, d.pick(9, 13, 21), a, b, fmod=d.flag() if op == "Mod" else None)


def reduction(d: Draw) -> Node:
    op = "Reduce" + d.word("Sum Prod Max Min Mean L1 L2 SumSquare LogSumExp")
    x, opset = d.floats(*d.shape()) if "Exp" in op else d.values(*d.shape()), d.pick(11, 13, 18)
    axes = d.maybe(d.axes(x.ndim))
    if opset >= (13 if op == "ReduceSum" else 18):
        return node(op, opset, x, int64(axes or []), keepdims=d.flag(), noop_with_empty_axes=d.flag())
    return node(op, opset, x, axes=axes, keepdims=d.flag())


def along_axis(d: Draw) -> Node:
    x, opset = d.floats(*d.shape()), d.pick(11, 13, 21)
    axis = d.axis(x.ndim)
    return d.pick(
        node(d.word("Softmax LogSoftmax Hardmax Flatten LpNormalization"), opset, x, axis=axis),
        node(d.word("ArgMax ArgMin"), 13, x.round(), axis=axis, keepdims=d.flag(), select_last_index=d.flag()),
        node("CumSum", opset, x, int64(axis), exclusive=d.flag(), reverse=d.flag()),
        node("TopK", opset, x.round(), int64([d.number(0, x.shape[axis])]), outputs="y,i", axis=axis, largest=d.flag()),
        node("Compress", opset, x, d.floats(d.number(0, x.shape[axis])) > 0, axis=d.maybe(axis)),
        node("Unique", opset, x.round() + 0, outputs="y,i,j,n", axis=d.maybe(axis) if x.size else None, sorted=d.flag()),
        node("Split", 18, x, outputs="a,b", axis=axis, num_outputs=2),
        node("Concat", opset, x, x + 1, axis=axis),
    )


def reshaping(d: Draw) -> Node:
    x = d.values(*d.shape(0))
    axes, ones = d.axes(x.ndim + 1)[:1], [i for i, size in enumerate(x.shape) if size == 1]
    return d.pick(
        node("Reshape", 13, x, int64([0, -1][x.ndim < 1 :])),
        node("Reshape", 14, x, int64(x.shape[::-1]), allowzero=1),
        node("Unsqueeze", 11, x, axes=axes),
        node("Squeeze", 13, x, d.maybe(int64(ones))),
        node("Transpose", 13, x),
        node("Expand", 13, x, int64([2] + [size if size != 1 else d.number(0, 3) for size in x.shape])),
        node("Tile", 13, x, int64(d.numbers(x.ndim, 0, 3))),
        node("Shape", 15, x, start=d.number(-5, 5), end=d.number(-5, 5)),
        node("Range", 11, *(int64(n) for n in (d.number(-5, 5), d.number(-5, 5), d.pick(-2, -1, 1, 3)))),
        node("OneHot", 11, d.integers(np.int64, -5, 5, *x.shape), int64(4), float32([2, 3]), axis=axes[0]),
        node("Trilu", 14, d.floats(*d.shape(2)), int64(d.number(-4, 4)), upper=d.flag()),
    )


def slicing(d: Draw) -> Node:
    x = d.values(*d.shape())
    axes = d.axes(x.ndim)
    starts, ends = (int64([d.pick(*d.numbers(6, -8, 8), 2**62, -(2**63)) for _ in axes]) for _ in range(2))
    steps = int64([d.pick(1, 1, 2, -1, -3, 2**40) for _ in axes])
    return node("Slice", d.pick(11, 13), x, starts, ends, int64(axes), d.maybe(steps))


def padding(d: Draw) -> Node:
    x, mode = d.floats(*d.numbers(d.number(1, 3), 4, 6)), d.word("constant edge reflect wrap")
    pads = d.numbers(2 * x.ndim, -1, 2)
    if mode != "wrap" and d.flag():
        return node("Pad", 10, x, pads=pads, mode=mode, value=1.5)
    return node("Pad", 19, x, int64(pads), d.maybe(float32(2)), mode=mode)


def indexing(d: Draw) -> Node:
    x = d.floats(*d.numbers(d.number(1, 4), 1, 4))
    axis, depth = d.axis(x.ndim), d.number(1, x.ndim)
    size, batch = x.shape[axis], d.number(0, depth - 1)
    each = d.integers(d.pick("int32", "int64"), -size, size - 1, *(d.number(0, n) for n in x.shape))
    lead = [*x.shape[:batch], *d.shape(0)[:2]]
    tuples = np.stack([d.integers(np.int64, -n, n - 1, *lead) for n in x.shape[:depth]], -1)
    joining = d.word("add mul max min")
    return d.pick(
        node("Gather", 13, x, d.integers(each.dtype, -size, size - 1, *d.shape(0)), axis=axis),
        node("GatherElements", 13, x, each, axis=axis),
        node("ScatterElements", 18, x, each, d.floats(*each.shape), axis=axis, reduction=joining),
        node("GatherND", 13, x, tuples[..., batch:], batch_dims=batch),
        node("ScatterND", 18, x, tuples, d.floats(*lead, *x.shape[depth:]), reduction=joining),
    )


def window(d: Draw, rank: int, dilates: bool = True) -> tuple[list[int], dict[str, Attribute]]:
    kernel, auto = d.numbers(rank, 1, 3), d.pick(None, None, None, "SAME_UPPER", "SAME_LOWER", "VALID")
    strides = [d.number(1, size if auto else 3) for size in kernel]
    pads = None if auto else [d.number(0, size - 1) for size in kernel * 2]
    dilations = d.numbers(rank, 1, 2) if dilates and not auto else None
    return kernel, {"kernel_shape": kernel, "strides": strides, "pads": pads, "auto_pad": auto, "dilations": dilations}


def images(d: Draw, rank: int, channels: int) -> np.ndarray:
    return d.floats(d.pick(0, 1, 1, 1, 2, 2), channels, *d.numbers(rank, 5, 8))


def with_all(made: Node, attributes: dict[str, Attribute]) -> Node:
    made.attributes |= attributes
    return made


def convolution(d: Draw) -> Node:
    rank, groups = d.number(1, 3), d.number(1, 2)
    (kernel, attributes), x, bias = window(d, rank), images(d, rank, 2 * groups), d.maybe(d.floats(3 * groups))
    longer = d.maybe([d.number(0, stride - 1) for stride in np.array(attributes["strides"])])
    zero, pixels = d.steps(np.uint8), d.steps(np.uint8, 1, *x.shape[1:])
    made = d.pick(
        node("Conv", 11, x, d.floats(3 * groups, 2, *kernel), bias),
        node("ConvTranspose", 11, x, d.floats(2 * groups, 3, *kernel), bias, output_padding=longer),
        node("ConvInteger", 11, pixels, d.steps(np.uint8, 3 * groups, 2, *kernel), zero, d.maybe(zero)),
    )
    return with_all(made, attributes | {"group": groups})


def pooling(d: Draw) -> Node:
    rank, counts_padding = d.number(1, 3), d.flag()
    x, (_, attributes) = images(d, rank, 2), window(d, rank, dilates=not counts_padding)
    made = d.pick(
        node("MaxPool", 12, x, outputs=d.word("y y,i"), storage_order=d.flag()),
        node("AveragePool", 19, x, count_include_pad=counts_padding),
        node("LpPool", 18, x, p=d.number(1, 3)),
    )
    return with_all(made, attributes | {"ceil_mode": 0 if attributes["auto_pad"] else d.flag()})


def norm(d: Draw) -> Node:
    x = images(d, d.number(1, 2), 4)
    axis, scale, bias = d.axis(x.ndim), d.floats(4), d.floats(4)
    whole = d.floats(*x.shape[axis:])
    return d.pick(
        node("BatchNormalization", d.pick(9, 15), x, scale, bias, d.floats(4), d.scales(4), epsilon=0.1),
        node("InstanceNormalization", 9, x, scale, bias),
        node("LayerNormalization", 17, x, whole, d.maybe(whole + 1), axis=axis),
        node("RMSNormalization", 23, x, whole, axis=axis),
        node("LRN", 13, x, size=d.pick(1, 3, 5), alpha=0.5),
        node(d.word("GlobalAveragePool GlobalMaxPool GlobalLpPool"), 9, x),
    )


def product(d: Draw) -> Node:
    (m, k, n), lead = d.numbers(3, 0, 5), d.shape(0)[:2]
    return d.pick(
        node("MatMul", 13, d.floats(*d.pick([k], [*lead, m, k])), d.floats(*d.pick([k], [k, n], [*lead, k, n]))),
        node("Gemm", 13, d.floats(k, m), d.floats(n, k), d.maybe(d.floats(n)), transA=1, transB=1, alpha=0.5, beta=2.0),
        node("Einsum", 12, d.floats(*lead, m, k), d.floats(k, n), equation=d.pick("...ij,jk", "...ij, jk -> k...")),
        node("MatMulInteger", 13, d.steps(np.uint8, m, k + 1), d.steps(np.int8, k + 1, n), None, d.steps(np.int8, n)),
    )


def resizing(d: Draw) -> Node:
    x, mode = d.floats(1, 2, *d.numbers(2, 1, 14)), d.word("nearest nearest linear cubic")
    scales = float32([1, 1, d.pick(0.5, 0.6, 1, 1.5, 2, 3), d.pick(0.75, 1.3, 2, 4)])
    if mode != "cubic" and d.number(0, 4) == 0:
        return node(*d.pick(("Upsample", 9), ("Resize", 10)), x, scales, mode=mode)
    origin = d.word("half_pixel pytorch_half_pixel align_corners asymmetric" + " half_pixel_symmetric" * (mode != "nearest"))
    sizes = d.maybe(int64([1, 2, *d.numbers(2, 1, 30)]))
    return node(
        "Resize", 19, x, None, scales if sizes is None else None, sizes,
        mode=mode, coordinate_transformation_mode=origin, exclude_outside=d.flag() if mode == "cubic" else None,
        nearest_mode=d.word("floor ceil round_prefer_floor round_prefer_ceil"),
    )


def detection(d: Draw) -> Node:
    x, count = d.floats(2, 2, 6, 7), d.number(0, 4)
    corners = d.floats(count, 2) * 3 + 2
    boxes = np.concatenate([corners, corners + abs(d.floats(count, 2)) * 4], 1)
    return d.pick(
        node(
            "RoiAlign", d.pick(10, 16), x, boxes, d.integers(np.int64, 0, 1, count),
            mode=d.word("avg max"), output_height=2, output_width=3, sampling_ratio=d.number(0, 2),
        ),
        node(
            "GridSample", 20, x, d.floats(2, 3, 4, 2), align_corners=d.flag(),
            mode=d.word("linear nearest"), padding_mode=d.word("zeros border reflection"),
        ),
        node("NonMaxSuppression", 11, d.floats(2, 9, 4), d.floats(2, 2, 9), int64([count]), float32([0.2]), float32([0])),
    )


def recurrent(d: Draw) -> Node:
    op, gates, activations = d.pick(
        ("RNN", 1, ["Relu"]), ("GRU", 3, ["Sigmoid", "Softsign"]), ("LSTM", 4, ["Sigmoid", "Softsign", "Tanh"])
    )
    direction, (steps, batch, width, hidden) = d.word("forward reverse bidirectional"), d.numbers(4, 1, 4)
    both = 1 + (direction == "bidirectional")
    made = node(
        op, d.pick(9, 14), d.floats(steps, batch, width), d.floats(both, gates * hidden, width),
        d.floats(both, gates * hidden, hidden), d.maybe(d.floats(both, 2 * gates * hidden)),
        d.maybe(d.integers(np.int32, 1, steps, batch)), d.maybe(d.floats(both, batch, hidden)), outputs="y,h",
        direction=direction, hidden_size=hidden, linear_before_reset=d.flag() if op == "GRU" else None,
    )
    unusual = d.flag()
    if unusual:
        made.attributes |= {"activations": activations * both, "clip": d.maybe(0.7)}
    if unusual and op != "RNN" and d.flag():
        hard = ["HardSigmoid", *activations[1:]] * both
        made.attributes |= {"activations": hard, "activation_alpha": [0.3] * both, "activation_beta": [0.4] * both}
    if op == "LSTM":
        made.inputs += [d.maybe(d.floats(both, batch, hidden)), d.floats(both, 3 * hidden) if unusual else None]
        made.outputs.append("c")
    return made


FAMILIES = [
    elementwise, broadcasting, reduction, along_axis, reshaping, slicing, padding, indexing,
    convolution, pooling, norm, product, resizing, detection, recurrent,
]
