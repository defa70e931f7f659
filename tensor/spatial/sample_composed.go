package spatial

import "github.com/strut/strut/tensor"

// This file is GridSample in other ops, for higher derivatives and for devices without a kernel.

// A tap is one of the pixels that each point reads, and its weight. Both are [batch, points].
type tap struct{ pixel, weight *tensor.Tensor }

// composed reads x at the points [batch, points, dimensions].
func (o SampleOptions) composed(x, points *tensor.Tensor) (sum *tensor.Tensor) {
	sizes := x.Shape()[2:]
	corners := o.tapsAlong(points.Select(2, -1), sizes[0])
	for d := 1; d < len(sizes); d++ {
		var next []tap
		for _, along := range o.tapsAlong(points.Select(2, -1-d), sizes[d]) {
			for _, corner := range corners {
				pixel := corner.pixel.MulScalar(float64(sizes[d])).Add(along.pixel)
				next = append(next, tap{pixel, corner.weight.Mul(along.weight)})
			}
		}
		corners = next
	}
	planes := x.Flatten(2, -1)
	for _, corner := range corners {
		values := planes.Gather(2, corner.pixel.Unsqueeze(1).Expand(-1, x.Size(1), -1))
		if term := values.Mul(corner.weight.Unsqueeze(1)); sum == nil {
			sum = term
		} else {
			sum = sum.Add(term)
		}
	}
	return sum
}

func (o SampleOptions) tapsAlong(coordinate *tensor.Tensor, size int) (taps []tap) {
	last, scale := float64(size-1), float64(size)/2
	if o.AlignCorners {
		scale = last / 2
	}
	position := coordinate.MulScalar(scale).AddScalar(last / 2)
	if o.Mode != Bicubic {
		position = o.inside(position, size)
	}
	add := func(pixel, weight *tensor.Tensor) {
		pixel = pixel.MaskedFill(pixel.IsNaN(), 0) // then the weight is NaN
		nearest := pixel.Clamp(0, last)
		taps = append(taps, tap{nearest.To(tensor.Int64), weight.Mul(nearest.Eq(pixel))})
	}
	below := position.Detach().Floor()
	t := position.Sub(below)
	switch o.Mode {
	case Nearest:
		add(position.Detach().Round(), t.MulScalar(0).AddScalar(1))
	case Bilinear:
		add(below, t.Neg().AddScalar(1))
		add(below.AddScalar(1), t)
	case Bicubic:
		for k, weight := range cubicWeights(t) {
			add(o.inside(below.AddScalar(float64(k-1)), size), weight)
		}
	}
	return taps
}

// inside returns the positions in the image that stand for the given ones.
func (o SampleOptions) inside(position *tensor.Tensor, size int) *tensor.Tensor {
	last := float64(size - 1)
	if o.Edge == Zeros {
		return position
	}
	if o.Edge == Reflection && size > 1 {
		low, span := -0.5, float64(size)
		if o.AlignCorners {
			low, span = 0, last
		}
		fromHigh := position.SubScalar(low).RemainderScalar(2 * span).SubScalar(span).Abs()
		position = fromHigh.Neg().AddScalar(low + span)
	}
	return position.MaskedFill(position.LeScalar(0), 0).MaskedFill(position.GeScalar(last), last)
}

// cubicWeights are those of four pixels for a point t past the second, by Keys's kernel.
func cubicWeights(t *tensor.Tensor) [4]*tensor.Tensor {
	const a = -0.75
	near := func(d *tensor.Tensor) *tensor.Tensor {
		return d.MulScalar(a + 2).SubScalar(a + 3).Mul(d.Square()).AddScalar(1)
	}
	u := t.Neg().AddScalar(1)
	return [4]*tensor.Tensor{t.Mul(u.Square()).MulScalar(a), near(t), near(u),
		u.Mul(t.Square()).MulScalar(a)}
}
