package main

func init() {
	generate("simd/arithmetic",
		routine{signature: "Add(dst, a, b []T)", doc: "sets dst = a + b.", body: map2(add)},
		routine{signature: "Sub(dst, a, b []T)", doc: "sets dst = a - b.", body: map2(sub)},
		routine{signature: "Mul(dst, a, b []T)", doc: "sets dst = a·b.", body: map2(mul)},
		routine{signature: "Div(dst, a, b []T)", doc: "sets dst = a / b.", body: map2(div)},
		routine{
			signature: "Maximum(dst, a, b []T)",
			doc:       "sets dst to the larger of a and b, or NaN if either is.", body: map2(maximum),
		},
		routine{
			signature: "Minimum(dst, a, b []T)", doc: "sets dst to the smaller of a and b, or NaN if either is.", body: map2(minimum),
		},
		routine{
			signature: "AddScalar(dst, x []T, s T)",
			doc:       "sets dst = x + s.", body: map2(add),
		},
		routine{
			signature: "MulScalar(dst, x []T, s T)",
			doc:       "sets dst = x·s.", body: map2(mul),
		},
		routine{
			signature: "DivScalar(dst, x []T, s T)",
			doc:       "sets dst = x / s.", body: map2(div),
		},
		routine{
			signature: "ScalarDiv(dst, x []T, s T)", doc: "sets dst = s / x.",
			body: map2(func(x, s Vec) Vec { return div(s, x) }),
		},
		routine{
			signature: "MaximumScalar(dst, x []T, s T)",
			doc:       "is Maximum with a constant.", body: map2(maximum),
		},
		routine{
			signature: "MinimumScalar(dst, x []T, s T)",
			doc:       "is Minimum with a constant.", body: map2(minimum),
		},
		routine{
			signature: "ScaleShift(dst, x []T, scale, shift T)",
			doc:       "sets dst = x·scale + shift.", body: map3(fma),
		},
		routine{
			signature: "MulAdd(dst, a, b, c []T)", doc: "sets dst = a·b + c.", body: map3(fma),
		},
		routine{
			signature: "Bounded(dst, x []T, shift, low, high, scale T)",
			doc:       "sets dst = min(max(x + shift, low), high)·scale. Neither bound is NaN.",
			body: elementwise(func(in ...Vec) Vec {
				return mul(atMost(atLeast(add(in[0], in[1]), in[2]), in[3]), in[4])
			}),
		},
		routine{signature: "Sqrt(dst, x []T)", doc: "sets dst = √x.", body: map1(sqrt)},
		routine{
			signature: "Fill(dst []T, value T)",
			doc:       "sets dst = value.", body: map1(func(v Vec) Vec { return v }),
		},
		routine{signature: "Axpy(y, x []T, alpha T)", doc: "adds alpha·x to y.", body: func() {
			sweepOperands(2, func(o operands) {
				o.set("y", fma(o.get("x"), o.get("alpha"), o.get("y")))
			})
		}},
	)
}
