package replay

import (
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/losses"
)

var bagModes = map[string]tensor.BagMode{
	"mean": tensor.BagMean, "sum": tensor.BagSum, "max": tensor.BagMax,
}

// lengths reads a list, or a tensor of them.
func (a *arguments) lengths(name string) []int {
	if a.isTensor(name) {
		return tensor.ToSlice[int](a.tensor(name))
	}
	return a.ints(name)
}

// scoreRows reads scores of which PyTorch takes a scalar for one class.
func (a *arguments) scoreRows(name string) T {
	if x := a.tensor(name); x.Rank() > 0 {
		return x
	}
	return a.tensor(name).Unsqueeze(0)
}

var embeddingOps = map[string]binding{
	"embedding_bag": func(a *arguments) any {
		options := tensor.EmbeddingBagOptions{
			Mode: choice(a, "mode", bagModes), Weights: a.tensor("per_sample_weights"),
			Offsets: a.tensor("offsets"), IncludeLastOffset: a.flag("include_last_offset"),
		}
		if !a.isNone("padding_idx") {
			options.PaddingIndex = new(a.int("padding_idx"))
		}
		return a.input().EmbeddingBag(a.tensor("indices"), options)
	},
	"bilinear": func(a *arguments) any {
		return a.input().Bilinear(a.tensor("other"), a.tensor("weight"), a.tensor("bias"))
	},
	"cosine_similarity": func(a *arguments) any {
		return a.input().CosineSimilarity(a.tensor("other"), a.int("dim"), a.float("eps"))
	},
	"pairwise_distance": func(a *arguments) any {
		return a.input().PairwiseDistance(a.tensor("other"), a.float("p"), a.float("eps"))
	},
	"binary_cross_entropy": func(a *arguments) any {
		options := tensor.BinaryLossOptions{Weight: a.tensor("weight"), Reduction: a.reduction()}
		return a.input().BinaryCrossEntropyWith(a.tensor("target"), options)
	},
	"smooth_l1_loss": pointwiseLoss(func(a *arguments, x, target T) T {
		return x.SmoothL1LossWith(target, a.float("beta"), a.reduction())
	}),
	"margin_ranking_loss": func(a *arguments) any {
		return losses.MarginRanking(a.input(), a.tensor("other"), a.tensor("target"),
			a.float("margin"), a.reduction())
	},
	"hinge_embedding_loss": func(a *arguments) any {
		return losses.HingeEmbedding(a.input(), a.tensor("target"), a.float("margin"), a.reduction())
	},
	"cosine_embedding_loss": func(a *arguments) any {
		return losses.CosineEmbedding(a.input(), a.tensor("other"), a.tensor("target"),
			a.float("margin"), a.reduction())
	},
	"triplet_margin_loss": func(a *arguments) any {
		return losses.TripletMargin(a.input(), a.tensor("positive"), a.tensor("negative"),
			losses.TripletOptions{
				Margin: a.float("margin"), Order: a.float("p"), Eps: a.float("eps"),
				Swap: a.flag("swap"), Reduction: a.reduction(),
			})
	},
	"soft_margin_loss": func(a *arguments) any {
		return losses.SoftMargin(a.input(), a.tensor("target"), a.reduction())
	},
	"multi_margin_loss": func(a *arguments) any {
		x := a.scoreRows("input")
		return losses.MultiMargin(x, a.tensor("target").Reshape(x.Shape()[:x.Rank()-1]...), a.float("margin"),
			losses.MultiMarginOptions{
				Squared: a.int("p") == 2, Weight: a.tensor("weight"), Reduction: a.reduction(),
			})
	},
	"multilabel_margin_loss": func(a *arguments) any {
		return losses.MultiLabelMargin(a.scoreRows("input"), a.scoreRows("target"), a.reduction())
	},
	"multilabel_soft_margin_loss": func(a *arguments) any {
		options := tensor.BinaryLossOptions{Weight: a.tensor("weight"), Reduction: a.reduction()}
		return losses.MultiLabelSoftMargin(a.input(), a.tensor("target"), options)
	},
	"gaussian_nll_loss": pointwiseLoss(func(a *arguments, x, target T) T {
		return losses.GaussianNLL(x, target, a.tensor("var"), losses.GaussianOptions{
			Full: a.flag("full"), Eps: a.float("eps"), Reduction: a.reduction(),
		})
	}),
	"poisson_nll_loss": pointwiseLoss(func(a *arguments, x, target T) T {
		return losses.PoissonNLL(x, target, losses.PoissonOptions{
			Rates: !a.flag("log_input"), Eps: a.float("eps"), Full: a.flag("full"), Reduction: a.reduction(),
		})
	}),
	"ctc_loss": func(a *arguments) any {
		return losses.CTC(a.input(), a.tensor("targets"), a.lengths("input_lengths"), a.lengths("target_lengths"),
			losses.CTCOptions{
				Blank: a.int("blank"), ZeroInfinity: a.flag("zero_infinity"), Reduction: a.reduction(),
			})
	},
}
