package main

func init() {
	generate("simd/normalize",
		routine{signature: "CenteredSquares(x []T, mean T) T",
			doc: "adds up (x - mean)². It may flush denormals.", flush: true,
			body: reduction(0, add, func(o operands, total Vec) {
				centered := o.padded(sub(o.get("x"), o.get("mean")), num(0))
				accumulate(total, centered, centered)
			})},
		routine{signature: "Standardize(dst, x []T, mean, scale T)",
			doc:  "sets dst = (x - mean)·scale.",
			body: map3(func(x, mean, scale Vec) Vec { return mul(sub(x, mean), scale) })},
		routine{signature: "StandardizeBackward(dst, g, y []T, mean, slope, scale T)", flush: true,
			doc: "sets dst = (g - mean - y·slope)·scale. It may flush denormals.",
			body: elementwise(func(in ...Vec) Vec {
				return mul(sub(in[0], fma(in[1], in[3], in[2])), in[4])
			})},
		routine{signature: "ScaledExp(dst, x []T, largest, scale, shift T)", flush: true,
			doc: "sets dst = exp(min(x - largest, 0))·scale + shift. It may flush denormals.",
			body: elementwise(func(in ...Vec) Vec {
				return fma(expNormal(atMost(sub(in[0], in[1]), num(0))), in[2], in[3])
			})},
		routine{signature: "SoftmaxBackward(dst, g, y []T, mean, scale T)", flush: true,
			doc: "sets dst = (g - mean)·y·scale. It may flush denormals.",
			body: elementwise(func(in ...Vec) Vec {
				return mul(mul(sub(in[0], in[2]), in[1]), in[3])
			})},
	)
}
