package optim

// The settings that several algorithms share. Each of the others is in its algorithm's file.
var (
	weightDecay = newSetting[float64]("WeightDecay")
	epsilon     = newSetting[float64]("Eps")
	momentum    = newSetting[float64]("Momentum")
	alpha       = newSetting[float64]("Alpha")
	maximize    = newSetting[bool]("Maximize")
	nesterov    = newSetting[bool]("Nesterov")
	retuned     = newSetting[bool]("Retuned")
)

// WeightDecay pulls weights toward zero: apart from the gradient in AdamW, Adafactor and Muon,
// and as an L2 penalty in the others.
func WeightDecay(v float64) Option { return weightDecay.option(v) }

// Eps keeps the denominator of an adaptive algorithm away from zero.
func Eps(v float64) Option { return epsilon.option(v) }

// Momentum is the share of the velocity that SGD, RMSprop or Muon keeps.
func Momentum(v float64) Option { return momentum.option(v) }

// Alpha is the share of the mean square that RMSprop keeps, or the power by which
// ASGD's rate decays.
func Alpha(v float64) Option { return alpha.option(v) }

// Maximize climbs the gradient, to make the objective larger.
func Maximize() Option { return maximize.option(true) }

// Nesterov makes SGD look ahead along its velocity.
func Nesterov() Option { return nesterov.option(true) }

// Retuned lets the optimizer take state that was saved with other options, or by another
// algorithm that keeps the same tensors. The options given now apply.
func Retuned() Option { return retuned.option(true) }
