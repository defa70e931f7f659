package replay

import "github.com/strut/strut/tensor"

func (a *arguments) factory() tensor.Factory {
	return tensor.Factory{DType: dtypeNamed(a.text("dtype")), Device: a.device}
}

var factoryOps = map[string]binding{
	"filled":       func(a *arguments) any { return a.factory().Full(a.float("value"), a.ints("size")...) },
	"draw_uniform": func(a *arguments) any { return a.factory().Rand(a.ints("size")...) },
	"draw_normal":  func(a *arguments) any { return a.factory().Randn(a.ints("size")...) },
	"draw_integers": func(a *arguments) any {
		return tensor.Factory{Device: a.device}.RandInt(a.int("high"), a.ints("size")...)
	},
	"draw_permutation": func(a *arguments) any {
		return tensor.Factory{Device: a.device}.RandPerm(a.int("n"))
	},
	"draw_dropout": func(a *arguments) any { return a.input().Dropout(a.float("p"), nil) },
}
