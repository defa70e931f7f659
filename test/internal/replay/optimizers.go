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

var (
	optimizerNumbers = map[string]func(float64) optim.Option{
		"weight_decay": optim.WeightDecay, "eps": optim.Eps, "momentum": optim.Momentum,
		"dampening": optim.Dampening, "alpha": optim.Alpha, "lambd": optim.Lambda, "rho": optim.Rho,
		"lr_decay": optim.RateDecay, "momentum_decay": optim.MomentumDecay, "d": optim.ClipThreshold,
		"t0":          func(step float64) optim.Option { return optim.T0(int(step)) },
		"beta2_decay": func(v float64) optim.Option { return optim.Forgetting(-v) },
	}
	optimizerCounts = map[string]func(int) optim.Option{
		"ns_steps": optim.Iterations, "max_iter": optim.Iterations,
		"max_eval": optim.Evaluations, "history_size": optim.History,
	}
	optimizerPairs = map[string]func(a, b float64) optim.Option{
		"betas": optim.Betas, "etas": optim.Etas, "step_sizes": optim.StepSizes,
	}
	optimizerSwitches = map[string]func() optim.Option{
		"nesterov": optim.Nesterov, "amsgrad": optim.AMSGrad, "centered": optim.Centered,
		"maximize": optim.Maximize, "decoupled_weight_decay": optim.Decoupled,
	}
	optimizerWords = map[string]optim.Option{
		"strong_wolfe": optim.StrongWolfe(), "match_rms_adamw": optim.MatchAdamW(),
	}
)

func optimizerOptions(kind string, config *arguments) (options []optim.Option) {
	pair := func(name string) (a, b float64) {
		both := each(as[[]any](config.raw(name)), asFloat)
		return both[0], both[1]
	}
	for _, name := range slices.Sorted(maps.Keys(config.given)) {
		switch {
		case kind == "Adafactor" && name == "eps":
			eps, leastScale := pair(name)
			options = append(options, optim.Eps(eps), optim.LeastScale(leastScale))
		case kind == "Muon" && name == "nesterov":
			if !config.flag(name) {
				options = append(options, optim.NoNesterov())
			}
		case name == "line_search_fn" || name == "adjust_lr_fn":
			options = append(options, choice(config, name, optimizerWords))
		case optimizerNumbers[name] != nil:
			options = append(options, optimizerNumbers[name](config.float(name)))
		case optimizerCounts[name] != nil:
			options = append(options, optimizerCounts[name](config.int(name)))
		case optimizerPairs[name] != nil:
			options = append(options, optimizerPairs[name](pair(name)))
		case optimizerSwitches[name] != nil && config.flag(name):
			options = append(options, optimizerSwitches[name]())
		}
	}
	return options
}

type optimizerConstructor = func(module.Module, float64, ...optim.Option) *optim.Optimizer

var optimizers = map[string]optimizerConstructor{
	"SGD": optim.NewSGD, "Adam": optim.NewAdam, "AdamW": optim.NewAdamW, "RMSprop": optim.NewRMSprop,
	"Adagrad": optim.NewAdagrad, "Adadelta": optim.NewAdadelta, "Adamax": optim.NewAdamax,
	"NAdam": optim.NewNAdam, "RAdam": optim.NewRAdam, "Rprop": optim.NewRprop,
	"Adafactor": optim.NewAdafactor, "Muon": optim.NewMuon,
	"ASGD": func(model module.Module, rate float64, options ...optim.Option) *optim.Optimizer {
		return optim.NewASGD(model, rate, options...).Optimizer
	},
}

var schedules = map[string]func(config *arguments) optim.Schedule{
	"StepLR": func(c *arguments) optim.Schedule {
		return optim.StepLR(c.int("step_size"), c.floatOr("gamma", 0.1))
	},
	"MultiStepLR": func(c *arguments) optim.Schedule {
		return optim.MultiStepLR(c.ints("milestones"), c.floatOr("gamma", 0.1))
	},
	"CosineAnnealingWarmRestarts": func(c *arguments) optim.Schedule {
		return optim.CosineAnnealingWarmRestarts(c.int("T_0"), c.intOr("T_mult", 1), c.floatOr("eta_min", 0))
	},
	"ExponentialLR": func(c *arguments) optim.Schedule { return optim.ExponentialLR(c.float("gamma")) },
	"LinearLR": func(c *arguments) optim.Schedule {
		return optim.LinearLR(c.floatOr("start_factor", 1.0/3), c.floatOr("end_factor", 1), c.intOr("total_iters", 5))
	},
	"CosineAnnealingLR": func(c *arguments) optim.Schedule {
		return optim.CosineAnnealingLR(c.int("T_max"), c.floatOr("eta_min", 0))
	},
	"OneCycleLR": func(c *arguments) optim.Schedule {
		return optim.OneCycleLR(c.float("max_lr"), c.int("total_steps"))
	},
}

func (a *arguments) optimizer() *optim.Optimizer {
	return value[*optim.Optimizer](a.program, a.raw("optimizer"))
}

var optimizerOps = map[string]binding{
	"optimizer": func(a *arguments) any {
		config := a.nested("config")
		model, rate, options := a.model("params"), config.float("lr"), optimizerOptions(a.text("kind"), config)
		if a.text("kind") == "LBFGS" {
			return optim.NewLBFGS(model, rate, options...)
		}
		return choice(a, "kind", optimizers)(model, rate, options...)
	},
	"rosenbrock_step": func(a *arguments) any {
		before, err := value[*optim.LBFGS](a.program, a.raw("optimizer")).Step(func() *tensor.Tensor {
			x, y := a.input(), a.tensor("other")
			valley := y.Sub(x.Square()).Square().MulScalar(10)
			return valley.Add(x.SubScalar(1).Square()).Sum().MulScalar(a.float("sign"))
		})
		try(err)
		return tensor.Scalar(before)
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
		if a.text("kind") == "OneCycleLR" && config.flagOr("cycle_momentum", true) {
			return optim.NewOneCycle(a.optimizer(), config.float("max_lr"), config.int("total_steps"))
		}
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
