package main

func init() {
	generate("simd/optimizer",
		routine{signature: "sgd(p, g []float32, descent, decay float32)", doc: "is SGD.Step without momentum.", flush: true, body: func() {
			sweepOperands(2, func(o operands) {
				p := o.get("p")
				o.set("p", fma(decayed(o, p), o.get("descent"), p))
			})
		}},
		routine{signature: "momentum(p, g, velocity []float32, descent, decay, keep, gain, ofVelocity, ofGradient float32)",
			doc: "is SGD.Step with momentum.", flush: true, body: func() {
				sweepOperands(2, momentumStep)
			}},
		routine{signature: "adam(p, g, mean, square []float32, descent, decay, shrink, gain1, beta2, gain2, unbias, epsilon float32)",
			doc: "is Adam.Step.", flush: true, body: func() { sweepOperands(1, adamStep) }},
	)
}

// decayed is the gradient with weight decay. Without decay it is not touched, since p may be
// infinite, as in a mask.
func decayed(o operands, p Vec) Vec {
	g, decay := o.get("g"), o.get("decay")
	return choose(is(decay, eq, num(0)), g, fma(p, decay, g))
}

func momentumStep(o operands) {
	p := o.get("p")
	g := decayed(o, p)
	velocity := fma(g, o.get("gain"), mul(o.get("velocity"), o.get("keep")))
	o.set("velocity", velocity)
	direction := fma(g, o.get("ofGradient"), mul(velocity, o.get("ofVelocity")))
	o.set("p", fma(direction, o.get("descent"), p))
}

func adamStep(o operands) {
	p := o.get("p")
	g, mean := decayed(o, p), o.get("mean")
	mean = fma(sub(g, mean), o.get("gain1"), mean)
	o.set("mean", mean)
	square := fma(mul(g, o.get("gain2")), g, mul(o.get("square"), o.get("beta2")))
	o.set("square", square)
	direction := div(mean, fma(sqrt(square), o.get("unbias"), o.get("epsilon")))
	o.set("p", fma(direction, o.get("descent"), mul(p, o.get("shrink"))))
}
