package simd

import "math"

// SGD holds the settings of torch.optim.SGD. On the first step, zero the velocity and
// leave Dampening out.
type SGD struct {
	Rate, Momentum, Dampening, WeightDecay float64
	Nesterov                               bool
}

// Step updates the parameter p from its gradient g. velocity is updated too, or unused without
// momentum. It may flush denormals.
func (o SGD) Step(p, g, velocity []float32) {
	descent, decay, keep := float32(-o.Rate), float32(o.WeightDecay), float32(o.Momentum)
	switch {
	case o.Momentum == 0:
		sgd(p, g, descent, decay)
	case o.Nesterov:
		momentum(p, g, velocity, descent, decay, keep, float32(1-o.Dampening), keep, 1)
	default:
		momentum(p, g, velocity, descent, decay, keep, float32(1-o.Dampening), 1, 0)
	}
}

// Adam holds the settings of torch.optim.Adam, or of AdamW if Decoupled.
type Adam struct {
	Rate, Beta1, Beta2, Epsilon, WeightDecay float64
	Decoupled                                bool
}

// Step updates the parameter p, and the running mean and mean square of its gradient g. Steps count
// from 1. It may flush denormals.
func (o Adam) Step(p, g, mean, square []float32, step int) {
	decay, shrink := o.WeightDecay, 1.0
	if o.Decoupled {
		decay, shrink = 0, 1-o.Rate*o.WeightDecay
	}
	descent := -o.Rate / (1 - math.Pow(o.Beta1, float64(step)))
	unbias := 1 / math.Sqrt(1-math.Pow(o.Beta2, float64(step)))
	adam(p, g, mean, square, float32(descent), float32(decay), float32(shrink),
		float32(1-o.Beta1), float32(o.Beta2), float32(1-o.Beta2), float32(unbias), float32(o.Epsilon))
}

// decayed is the gradient with weight decay. Without decay it is not touched, since p may be
// infinite, as in a mask.
func decayed(g, p, decay float32) float32 {
	if decay == 0 {
		return g
	}
	return mulAdd(p, decay, g)
}

func sgdGo(p, g []float32, descent, decay float32) {
	for i := range p {
		p[i] = mulAdd(decayed(g[i], p[i], decay), descent, p[i])
	}
}

func momentumGo(
	p, g, velocity []float32, descent, decay, keep, gain, ofVelocity, ofGradient float32,
) {
	for i := range p {
		gradient := decayed(g[i], p[i], decay)
		velocity[i] = mulAdd(gradient, gain, velocity[i]*keep)
		p[i] = mulAdd(mulAdd(gradient, ofGradient, velocity[i]*ofVelocity), descent, p[i])
	}
}

func adamGo(p, g, mean, square []float32, descent, decay, shrink, gain1, beta2, gain2, unbias, epsilon float32) {
	for i := range p {
		gradient := decayed(g[i], p[i], decay)
		mean[i] = mulAdd(gradient-mean[i], gain1, mean[i])
		square[i] = mulAdd(gradient*gain2, gradient, square[i]*beta2)
		direction := mean[i] / mulAdd(float32(math.Sqrt(float64(square[i]))), unbias, epsilon)
		p[i] = mulAdd(direction, descent, p[i]*shrink)
	}
}
