package ops

import (
	"math"
	"strings"

	"github.com/strut/strut/tensor"
)

// namedActivation returns an activation that another op names in an attribute. One that has an
// alpha or a beta takes it off the front of its list in settings.
func namedActivation(n node, name string, settings *[2][]float64) activation {
	next := func(list int, otherwise float64) float64 {
		if len(settings[list]) == 0 {
			return otherwise
		}
		first := settings[list][0]
		settings[list] = settings[list][1:]
		return first
	}
	type t = *tensor.Tensor
	withAlpha := func(otherwise float64, fn func(x t, alpha float64) t) activation {
		alpha := next(0, otherwise)
		return func(x t) t { return fn(x, alpha) }
	}
	switch strings.ToLower(name) {
	case "relu":
		return t.ReLU
	case "sigmoid":
		return t.Sigmoid
	case "tanh":
		return t.Tanh
	case "softsign":
		return t.Softsign
	case "softplus":
		return softplus
	case "hardswish":
		return t.Hardswish
	case "leakyrelu":
		return withAlpha(0.01, t.LeakyReLU)
	case "thresholdedrelu":
		return withAlpha(1, thresholded)
	case "elu":
		return withAlpha(1, t.ELU)
	case "affine":
		alpha, beta := next(0, 1), next(1, 0)
		return func(x t) t { return x.MulScalar(alpha).AddScalar(beta) }
	case "scaledtanh":
		alpha, beta := next(0, 1), next(1, 1)
		return func(x t) t { return x.MulScalar(beta).Tanh().MulScalar(alpha) }
	case "hardsigmoid":
		alpha, beta := next(0, 0.2), next(1, 0.5)
		return func(x t) t { return x.MulScalar(alpha).AddScalar(beta).Clamp(0, 1) }
	case "clip":
		low, high := next(0, math.Inf(-1)), next(1, math.Inf(1))
		return func(x t) t { return x.Clamp(low, high) }
	}
	n.Refuse("the activation %q is not supported", name)
	return nil
}
