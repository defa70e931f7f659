package replay

import (
	"slices"

	"github.com/strut/strut/tensor"
)

func (a *arguments) reduction() tensor.Reduction {
	return choice(a, "reduction", map[string]tensor.Reduction{
		"mean": tensor.ReduceMean, "sum": tensor.ReduceSum, "none": tensor.ReduceNone, "batchmean": tensor.ReduceBatchMean,
	})
}

func (a *arguments) classLossOptions() tensor.ClassLossOptions {
	return tensor.ClassLossOptions{Weight: a.tensor("weight"), IgnoreIndex: new(a.int("ignore_index")), Reduction: a.reduction()}
}

// pointwiseLoss binds a loss that PyTorch broadcasts, and Strut only when told to.
func pointwiseLoss(loss func(a *arguments, x, target T) T) binding {
	return func(a *arguments) any {
		x, target := a.input(), a.tensor("target")
		if !slices.Equal(x.Shape(), target.Shape()) {
			shape := x.Eq(target).Shape()
			x, target = x.Expand(shape...), target.Expand(shape...)
		}
		return loss(a, x, target)
	}
}

var lossOps = map[string]binding{
	"cross_entropy": func(a *arguments) any {
		options := a.classLossOptions()
		options.LabelSmoothing = a.float("label_smoothing")
		return a.input().CrossEntropyWith(a.tensor("target"), options)
	},
	"nll_loss": func(a *arguments) any { return a.input().NLLLossWith(a.tensor("target"), a.classLossOptions()) },
	"mse_loss": pointwiseLoss(func(a *arguments, x, target T) T { return x.MSELossWith(target, a.reduction()) }),
	"l1_loss":  pointwiseLoss(func(a *arguments, x, target T) T { return x.L1LossWith(target, a.reduction()) }),
	"huber_loss": pointwiseLoss(func(a *arguments, x, target T) T {
		return x.HuberLossWith(target, a.float("delta"), a.reduction())
	}),
	"kl_div": pointwiseLoss(func(a *arguments, x, target T) T {
		if a.flag("log_target") {
			return x.KLDivLogTarget(target, a.reduction())
		}
		return x.KLDiv(target, a.reduction())
	}),
	"binary_cross_entropy_with_logits": func(a *arguments) any {
		return a.input().BinaryCrossEntropyWithLogitsWith(a.tensor("target"), tensor.BinaryLossOptions{
			Weight: a.tensor("weight"), PosWeight: a.tensor("pos_weight"), Reduction: a.reduction(),
		})
	},
}
