package prim

// SGD holds the settings of torch.optim.SGD for one step.
type SGD struct {
	Rate, Momentum, Dampening, WeightDecay float64
	Nesterov                               bool
}

// Adam holds the settings of torch.optim.Adam, or of AdamW if Decoupled.
type Adam struct {
	Rate, Beta1, Beta2, Epsilon, WeightDecay float64
	Decoupled                                bool
}

// StepKernels take an optimizer's step in one pass over memory.
// All operands are contiguous vectors of one length.
type StepKernels interface {
	// StepSGD has a velocity only with momentum. On the first step that is zero,
	// and so is the dampening.
	StepSGD(settings SGD, p, g, velocity View)
	// StepAdam counts steps from 1.
	StepAdam(settings Adam, step int, p, g, mean, square View)
}

// A StepRule is an SGD or an Adam.
type StepRule interface{ stepRule() }

func (SGD) stepRule()  {}
func (Adam) stepRule() {}

// A Step is the update of one parameter.
type Step struct {
	Rule  StepRule
	Count int // of the steps so far, this one included
	// Value and Slots have the dtype that Gradient is computed in. The slots are SGD's
	// velocity, if it has momentum, or Adam's mean and square.
	Value, Gradient View
	Slots           [2]View
	// Rounded is optional. It is a 16-bit parameter, and gets the new Value.
	Rounded View
	// Maximize negates the gradient.
	Maximize bool
}
