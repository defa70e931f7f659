package main

func init() {
	generate("simd/mark", routine{
		signature: "MarkLargest(marks, x, largest []T, mark T)",
		doc:       "sets marks to mark where x is at least largest, or is NaN.",
		body: func() {
			sweepOperands(2, func(o operands) {
				x, mark := o.get("x"), o.get("mark")
				marks := choose(is(o.get("largest"), le, x), mark, o.get("marks"))
				o.set("marks", choose(is(x, eq, x), marks, mark))
			})
		},
	})
}
