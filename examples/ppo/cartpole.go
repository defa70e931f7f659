package main

import (
	"math"

	"github.com/strut/strut/tensor"
)

// Carts each balance a pole, with the physics of Barto, Sutton and Anderson (1983).
// A row of state has the position, the speed, the pole's angle and its spin.
type carts struct{ state *tensor.Tensor }

const senses, actions = 4, 2

func starts(count int) *tensor.Tensor { return tensor.Factory{}.Uniform(-0.05, 0.05, count, senses) }

// observe returns the state in units that make each sense about as large as 1.
func (c *carts) observe() *tensor.Tensor {
	return c.state.Mul(tensor.FromSlice([]float32{1, 1, 10, 1}))
}

// push moves each cart left (0) or right (1). It returns 1 for those that are still up, and
// 0 for the others, which start again.
func (c *carts) push(directions *tensor.Tensor) (up *tensor.Tensor) {
	const gravity, mass, poleMass, halfPole, seconds = 9.8, 1.1, 0.1, 0.5, 0.02
	s := c.state.Unbind(1)
	speed, spin, sin, cos := s[1], s[3], s[2].Sin(), s[2].Cos()
	force := directions.MulScalar(20).SubScalar(10)
	thrust := force.Add(spin.Square().Mul(sin).MulScalar(poleMass * halfPole)).DivScalar(mass)
	inertia := cos.Square().MulScalar(-poleMass / mass).AddScalar(4.0 / 3).MulScalar(halfPole)
	swing := sin.MulScalar(gravity).Sub(cos.Mul(thrust)).Div(inertia)
	acceleration := thrust.Sub(swing.Mul(cos).MulScalar(poleMass * halfPole / mass))
	next := c.state.Add(tensor.Stack(1, speed, acceleration, spin, swing).MulScalar(seconds))

	up = next.Select(1, 0).Abs().LtScalar(2.4).LogicalAnd(next.Select(1, 2).Abs().LtScalar(math.Pi / 15))
	c.state = tensor.Where(up.Unsqueeze(1), next, starts(up.Size(0)))
	return up.To(tensor.Float32)
}
