package main

func init() {
	generate("simd/rotation", routine{
		signature: "rotatePairs(dstA, dstB, a, b, cos, sin []float32)",
		doc:       "sets dstA = a·cos - b·sin and dstB = b·cos + a·sin.",
		body: func() {
			dstA, dstB, first, second := pointer("dstA"), pointer("dstB"), pointer("a"), pointer("b")
			cosines, sines := pointer("cos"), pointer("sin")
			sweep(length("dstA"), 2, func(s Step) {
				a, b, cos, sin := s.load(first), s.load(second), s.load(cosines), s.load(sines)
				s.store(dstA, sub(mul(a, cos), mul(b, sin)))
				s.store(dstB, add(mul(b, cos), mul(a, sin)))
			})
		},
	})
}
