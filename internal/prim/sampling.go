package prim

// An Edge says what lies outside an image. Users know it as spatial.Edge.
type Edge uint8

// The edges.
const (
	EdgeZeros Edge = iota
	EdgeBorder
	EdgeReflection
)

// A Sampling reads x [batch, channels, ...] at the points of a grid [batch, points, dimensions].
// A point lists its coordinates from the last dimension to the first, each from -1 to 1.
type Sampling struct {
	X, Grid View
	// Taps is how many pixels a point reads along each dimension: the nearest 1, 2 linearly or 4
	// cubically.
	Taps         int
	Edge         Edge
	AlignCorners bool
}

// SamplingKernels take contiguous operands in Float32 or Float64 that are not empty. The result y
// is [batch, channels, points].
type SamplingKernels interface {
	Sample(s Sampling, y View)
	// SampleGrad computes those gradients that are present.
	SampleGrad(s Sampling, dx, dGrid, dy View)
}
