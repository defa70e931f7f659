package main

// These stand in for formulas of package tensor, and round as their steps do.

func init() {
	generate("simd/formulas",
		routine{
			signature: "Leaky(dst, g, x []T, slope T)",
			doc:       "sets dst to g where x is positive, and else to g·slope.",
			body: map3(func(g, x, slope Vec) Vec {
				return choose(is(x, gt, num(0)), g, mul(g, slope))
			}),
		},
		routine{
			signature: "Between(dst, g, x []T, low, high T)",
			doc:       "sets dst to g where low < x < high, and else to 0.",
			body: elementwise(func(in ...Vec) Vec {
				g, x, low, high := in[0], in[1], in[2], in[3]
				return choose(is(x, gt, low), choose(is(x, lt, high), g, num(0)), num(0))
			}),
		},
		routine{
			signature: "HardswishBackward(dst, g, x []T)",
			doc:       "sets dst to g times the slope of hardswish at x.",
			body: map2(func(g, x Vec) Vec {
				rising := mul(g, add(mul(x, num(1./3)), num(0.5)))
				return choose(is(x, le, num(-3)), num(0), choose(is(x, lt, num(3)), rising, g))
			}),
		},
		routine{
			signature: "Lerp(dst, a, b []T, share T)", doc: "sets dst = a + (b - a)·share.",
			body: map3(func(a, b, share Vec) Vec { return add(a, mul(sub(b, a), share)) }),
		},
		routine{
			signature: "ClampOr(dst, x []T, nan, low, high T)",
			doc:       "limits x to [low, high], and puts nan in place of NaN. Neither bound is NaN.",
			body: elementwise(func(in ...Vec) Vec {
				x, nan, low, high := in[0], in[1], in[2], in[3]
				return choose(is(x, eq, x), atMost(atLeast(x, low), high), nan)
			}),
		},
		routine{
			signature: "Huber(dst, a, b []T, low, high T)",
			doc:       "sets dst = s·(d - s/2), where d is a - b, and s is d limited to [low, high].",
			body: elementwise(func(in ...Vec) Vec {
				miss := sub(in[0], in[1])
				slope := atMost(atLeast(miss, in[2]), in[3])
				return mul(slope, sub(miss, mul(slope, num(0.5))))
			}),
		},
	)
}
