package replay

import (
	"errors"
	"maps"
	"slices"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/grad/optim"
	"github.com/strut/strut/module"
	"github.com/strut/strut/tensor"
)

// looseModel holds the tensors that a case hands to an optimizer, which takes a model.
type looseModel struct {
	module.Base
	Parameters []*grad.Parameter
}

func (a *arguments) model(name string) *looseModel {
	model := &looseModel{}
	for _, t := range a.tensors(name) {
		if a.parameters[t] == nil {
			a.parameters[t] = grad.NewParameter(t)
		}
		model.Parameters = append(model.Parameters, a.parameters[t])
	}
	return module.Register(model)
}

func optimizerOptions(config *arguments) (options []optim.Option) {
	numbers := map[string]func(float64) optim.Option{
		"weight_decay": optim.WeightDecay, "eps": optim.Eps, "momentum": optim.Momentum, "dampening": optim.Dampening,
		"alpha": optim.Alpha, "lambd": optim.Lambda, "lr_decay": optim.RateDecay,
		"t0": func(step float64) optim.Option { return optim.T0(int(step)) },
	}
	switches := map[string]func() optim.Option{"nesterov": optim.Nesterov, "amsgrad": optim.AMSGrad, "centered": optim.Centered}
	for _, name := range slices.Sorted(maps.Keys(config.given)) {
		switch {
		case numbers[name] != nil:
			options = append(options, numbers[name](config.float(name)))
		case switches[name] != nil && config.flag(name):
			options = append(options, switches[name]())
		case name == "betas":
			betas := each(as[[]any](config.raw(name)), asFloat)
			options = append(options, optim.Betas(betas[0], betas[1]))
		}
	}
	return options
}

type optimizerConstructor = func(module.Module, float64, ...optim.Option) *optim.Optimizer

var optimizers = map[string]optimizerConstructor{
	"SGD": optim.NewSGD, "Adam": optim.NewAdam, "AdamW": optim.NewAdamW, "RMSprop": optim.NewRMSprop, "Adagrad": optim.NewAdagrad,
	"ASGD": func(model module.Module, rate float64, options ...optim.Option) *optim.Optimizer {
		return optim.NewASGD(model, rate, options...).Optimizer
	},
}

var schedules = map[string]func(config *arguments) optim.Schedule{
	"StepLR": func(c *arguments) optim.Schedule {
		return optim.StepLR(c.int("step_size"), c.floatOr("gamma", 0.1))
	},
	"ExponentialLR": func(c *arguments) optim.Schedule { return optim.ExponentialLR(c.float("gamma")) },
	"LinearLR": func(c *arguments) optim.Schedule {
		return optim.LinearLR(c.floatOr("start_factor", 1.0/3), c.floatOr("end_factor", 1), c.intOr("total_iters", 5))
	},
	"CosineAnnealingLR": func(c *arguments) optim.Schedule {
		return optim.CosineAnnealingLR(c.int("T_max"), c.floatOr("eta_min", 0))
	},
	"OneCycleLR": func(c *arguments) optim.Schedule {
		if c.flagOr("cycle_momentum", true) {
			giveUp("OneCycleLR does not cycle momentum")
		}
		return optim.OneCycleLR(c.float("max_lr"), c.int("total_steps"))
	},
}

func (a *arguments) optimizer() *optim.Optimizer {
	return value[*optim.Optimizer](a.program, a.raw("optimizer"))
}

var optimizerOps = map[string]binding{
	"optimizer": func(a *arguments) any {
		config := a.nested("config")
		return choice(a, "kind", optimizers)(a.model("params"), config.float("lr"), optimizerOptions(config)...)
	},
	"step": func(a *arguments) any {
		// The cases for schedules step without gradients, which changes nothing in PyTorch either.
		if err := a.optimizer().Step(); !errors.Is(err, optim.ErrNoGradient) {
			try(err)
		}
		return nil
	},
	"zero_grad": func(a *arguments) any {
		a.optimizer().ZeroGrad()
		return nil
	},
	"clip_grad_norm": func(a *arguments) any { return optim.ClipGradNorm(a.model("params"), a.float("max_norm")) },
	"learning_rate":  func(a *arguments) any { return tensor.Scalar(a.optimizer().Rate()) },
	"scheduler": func(a *arguments) any {
		config := a.nested("config")
		if a.text("kind") != "ReduceLROnPlateau" {
			return optim.NewScheduler(a.optimizer(), choice(a, "kind", schedules)(config))
		}
		plateau := optim.NewReduceLROnPlateau(a.optimizer(), config.floatOr("factor", 0.1), config.intOr("patience", 10))
		plateau.Threshold = config.floatOr("threshold", plateau.Threshold)
		plateau.MinRate = config.floatOr("min_lr", plateau.MinRate)
		return plateau
	},
	"schedule": func(a *arguments) any {
		if a.isNone("metric") {
			value[*optim.Scheduler](a.program, a.raw("scheduler")).Step()
		} else {
			value[*optim.ReduceLROnPlateau](a.program, a.raw("scheduler")).Step(a.float("metric"))
		}
		return nil
	},
}
