package prim

// A Shortcut names a formula whose steps are so cheap that passing values between them takes most
// of the time. A back end may run one routine in their place, which gives the same bits.
type Shortcut uint8

// The shortcuts, with their tensors and then their numbers.
const (
	NoShortcut    Shortcut = iota
	LeakyReLU              // of x and slope
	LeakyReLUGrad          // of g, x and slope
	ClampGrad              // of g, x, low and high
	HardswishGrad          // of g and x
	Lerp                   // of a, b and share
	NaNToExtremes          // of x, nan, high and low
	HuberLoss              // of x, y, low and high
	ZeroForNaN             // of x
	ShortcutCount
)
