"""Random nodes of the domain com.microsoft."""

import numpy as np

from onnx_draws import Attribute, Draw, Node, float32, int64, node


def contrib(op: str, *inputs: np.ndarray | None, outputs: str = "y", **attributes: Attribute) -> Node:
    return node(f"com.microsoft.{op}", 17, *inputs, outputs=outputs, **attributes)


def fused_activation(d: Draw) -> Node:
    x, bias = d.floats(2, 3, 5) * 2, d.floats(5)
    return d.pick(
        contrib("Gelu", x), contrib("BiasGelu", x, bias), contrib("FastGelu", x, d.maybe(bias)),
        contrib("QuickGelu", x, alpha=d.maybe(1.0)),
    )


def fused_norm(d: Draw) -> Node:
    x, skip, scale, outputs = d.floats(2, 3, 8), d.floats(*d.pick([2], [1], []), 3, 8), d.floats(8), d.word("y y,,,sum")
    ids, mask = d.integers(np.int32, 0, 4, 2, 3), np.array([[1, 1, 0], [1, 1, 1]], np.int32)
    segments, kinds = d.pick((None, None), (ids % 2, d.floats(2, 8)))
    return d.pick(
        contrib("SkipLayerNormalization", x, skip, scale, d.maybe(d.floats(8)), d.maybe(d.floats(8)), outputs=outputs),
        contrib("SkipSimplifiedLayerNormalization", x, skip, scale, d.maybe(d.floats(8)), outputs=outputs, epsilon=0.1),
        node("SimplifiedLayerNormalization", 17, x, scale, epsilon=0.1, stash_type=1),
        contrib(
            "EmbedLayerNormalization", ids, segments, d.floats(5, 8), d.floats(6, 8), kinds, scale, d.floats(8),
            d.maybe(mask), d.maybe(ids[:1] + 1), outputs="y,lengths,sum",
        ),
    )


def fused_product(d: Draw) -> Node:
    activation, settings = d.pick(("Relu", None), ("LeakyRelu", [0.3]), ("HardSigmoid", [0.3, 0.4]), ("Clip", [-1.0, 2.0]))
    moves = d.flag()
    return d.pick(
        contrib(
            "FusedMatMul", d.floats(3, 3, 3, 3), d.floats(3, 3, 3, 3), alpha=0.5,
            transA=d.flag(), transB=d.flag(), transBatchA=moves, transBatchB=d.flag(),
        ),
        contrib(
            "FusedGemm", d.floats(2, 3), d.floats(4, 3), d.floats(4), transB=1,
            activation=d.word("Relu Tanh LeakyRelu Elu"), activation_alpha=0.3,
        ),
        contrib(
            "FusedConv", d.floats(1, 2, 5, 5), d.floats(3, 2, 3, 3), d.floats(3), d.maybe(d.floats(1, 3, 3, 3)),
            activation=activation, activation_params=settings,
        ),
    )


def key_mask(d: Draw, steps: int, keys: int) -> np.ndarray | None:
    """Each query sees the first key, since rounding decides what one gets that sees none."""
    ones = d.integers(np.int32, 0, 1, 2, steps, keys)
    ones[..., 0] = 1
    return d.pick(None, d.integers(np.int32, 1, keys, 2), ones[:, 0], ones)


def self_attention(d: Draw) -> Node:
    steps, before, causal = d.number(1, 4), d.pick(0, 3), d.flag()
    mask, past = key_mask(d, steps, before + steps), d.floats(2, 2, 2, before, 4) if before else None
    outputs, bias = "y,present" if before else "y", d.maybe(d.floats(1, 2, steps, before + steps))
    if d.number(0, 2) == 0:
        return contrib(
            "QAttention", d.steps(np.uint8, 2, steps, 8), d.steps(np.int8, 8, 24), d.floats(24), d.scales() / 3,
            d.scales(*d.pick([], [24])) / 3, mask, d.steps(np.uint8), d.maybe(d.steps(np.int8)), past,
            outputs=outputs, num_heads=2, unidirectional=causal,
        )
    widths = None if before else d.maybe([10, 10, 4])
    return contrib(
        "Attention", d.floats(2, steps, 6), d.floats(6, 24) / 2, d.floats(24), mask, past, None if before else bias,
        outputs=outputs, num_heads=2, unidirectional=causal, qkv_hidden_sizes=widths, scale=d.maybe(0.3),
    )


def multi_head_attention(d: Draw) -> Node:
    steps, before, causal = d.number(1, 4), d.pick(0, 3), d.flag()
    keys = steps if causal or before else d.number(1, 5)
    by_head = not before and not causal and d.flag()
    shape, bias = [2, 2, keys, 4] if by_head else [2, keys, 8], d.floats(24)
    past = [d.floats(2, 2, before, 4) for _ in range(2) if before]
    return contrib(
        "MultiHeadAttention", d.floats(2, steps, 8), d.floats(*shape), d.floats(*shape), d.maybe(bias),
        key_mask(d, steps, before + keys), d.maybe(d.floats(2, 2, steps, before + keys)), *past,
        outputs="y,k,v" if before else "y", num_heads=2, unidirectional=causal, scale=d.maybe(0.3),
    )


def group_query_attention(d: Draw) -> Node:
    batch, steps, before = d.pick((2, 3, 0), (2, 1, 4), (1, 3, 2))
    total, rotates, parts = before + steps, d.flag(), [d.floats(batch, steps, 16 * heads) for heads in (4, 2, 2)]
    last = np.array([total - 1, total - 1 - (steps == 1) * d.number(0, 2)][:batch], np.int32)
    past = [d.floats(batch, 2, before, 16) for _ in range(2)]
    angles = d.floats(9, 8)
    given: list[np.ndarray | None] = [*parts] if d.flag() else [np.concatenate(parts, -1), None, None]
    return contrib(
        "GroupQueryAttention", *given, *past,
        last, np.array(total, np.int32), *([np.cos(angles), np.sin(angles)] if rotates else []),
        outputs="y,k,v", num_heads=4, kv_num_heads=2, do_rotary=rotates, rotary_interleaved=d.flag(),
        local_window_size=d.pick(-1, 2), softcap=d.maybe(1.5), scale=d.maybe(0.3),
    )


def rotary(d: Draw) -> Node:
    width = d.maybe(4)
    angles, places = d.floats(9, (width or 8) // 2), d.pick(int64([2]), d.integers(np.int64, 0, 8, 2, 3))
    return contrib(
        "RotaryEmbedding", d.floats(*d.pick([2, 3, 16], [2, 2, 3, 8])), places, np.cos(angles), np.sin(angles),
        interleaved=d.flag(), rotary_embedding_dim=width, num_heads=2 if width else None,
    )


def packed_weights(d: Draw) -> Node:
    bits, width, rows = d.pick(2, 4, 4, 8), d.pick(32, 48, 40), 5
    blocks = -(-width // 16)
    packed, scales = d.steps(np.uint8, rows, blocks, 2 * bits), d.scales(rows, blocks)
    zeros = d.maybe(d.steps(np.uint8, rows, -(-blocks * bits // 8)))
    if d.number(0, 2) == 0:
        ids = d.integers(np.int64, -rows, rows - 1, 2, 3)
        return contrib("GatherBlockQuantized", packed.reshape(rows, -1), ids, scales, zeros, bits=bits, block_size=16)
    return contrib(
        "MatMulNBits", d.floats(2, 3, width), packed, scales, d.pick(zeros, zeros, scales * 100), None,
        d.maybe(d.floats(rows)), K=width, N=rows, bits=bits, block_size=16,
    )


def quantized_product(d: Draw) -> Node:
    dtype, each = d.pick(np.uint8, np.int8), d.pick([], [4])
    a, b, bias = d.steps(np.uint8, 3, 6), d.steps(dtype, 6, 4), d.maybe(d.floats(4))
    scale, zero = d.scales(*each), d.steps(dtype, *each)
    result = d.pick([], [float32(0.37), d.steps(np.uint8)])
    return d.pick(
        contrib("DynamicQuantizeMatMul", d.floats(2, 3, 6), b, scale, d.maybe(zero), bias),
        contrib("MatMulIntegerToFloat", a, b, d.scales(), scale, d.steps(np.uint8), d.maybe(zero), bias),
        contrib(
            "QGemm", a, d.scales(), d.steps(np.uint8), b.T, scale, zero, d.maybe(d.integers(np.int32, -999, 999, 4)),
            *result, transB=1, alpha=d.maybe(0.5),
        ),
    )


def quantized_lstm(d: Draw) -> Node:
    both = d.number(1, 2)
    each = d.pick([both], [both, 12])
    weights = [d.steps(np.int8, both, width, 12) for width in (5, 3)]
    settings = [t for _ in weights for t in (d.scales(*each), np.zeros(each, np.int8))]
    return contrib(
        "DynamicQuantizeLSTM", d.floats(4, 2, 5), *weights, d.floats(both, 24), None,
        d.maybe(d.floats(both, 2, 3)), d.maybe(d.floats(both, 2, 3)), None, *settings,
        outputs="y,h,c", hidden_size=3, direction=["forward", "bidirectional"][both - 1],
    )


def q_linear(d: Draw) -> Node:
    dtype = d.pick(np.uint8, np.int8)
    a, b = ([d.steps(dtype, 1, 2, 4, 4), d.scales(), d.steps(dtype)] for _ in range(2))
    result, last = [d.scales(), d.steps(dtype)], d.flag()
    return d.pick(
        contrib(d.word("QLinearAdd QLinearMul"), *a, *b, *result),
        contrib("QLinearSigmoid", *a, *result),
        contrib("QLinearLeakyRelu", *a, *result, alpha=0.2),
        contrib("QLinearSoftmax", *a, float32(1 / 256), np.array(np.iinfo(dtype).min, dtype), opset=d.pick(11, 13), axis=2),
        contrib("QLinearGlobalAveragePool", *a, *result, channels_last=last),
        contrib("QLinearAveragePool", *a, *result, kernel_shape=[2, 2], channels_last=last),
        contrib("QLinearWhere", d.floats(1, 2, 4, 4) > 0, *a, *b, *result),
        contrib("QLinearConcat", *result, *a, *b, axis=1),
    )


FAMILIES = [
    fused_activation, fused_norm, fused_product, self_attention, multi_head_attention, group_query_attention,
    rotary, packed_weights, quantized_product, quantized_lstm, q_linear,
]
