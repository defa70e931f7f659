package replay

import (
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/distributions"
)

type density interface {
	LogProb(x *tensor.Tensor) *tensor.Tensor
	Entropy() *tensor.Tensor
}

// A distribution is one of any kind, with its divergence from another of that kind.
type distribution struct {
	density
	kl func(q distribution) *tensor.Tensor
}

func anyKind[D interface {
	density
	KL(q D) *tensor.Tensor
}](d D) distribution {
	return distribution{d, func(q distribution) *tensor.Tensor { return d.KL(q.density.(D)) }}
}

var distributionKinds = map[string]func(p *arguments) distribution{
	"Normal": func(p *arguments) distribution {
		return anyKind(distributions.NewNormal(p.tensor("loc"), p.tensor("scale")))
	},
	"Categorical": func(p *arguments) distribution {
		if p.isNone("logits") {
			return anyKind(distributions.CategoricalFromProbs(p.tensor("probs")))
		}
		return anyKind(distributions.CategoricalFromLogits(p.tensor("logits")))
	},
	"Bernoulli": func(p *arguments) distribution {
		if p.isNone("logits") {
			return anyKind(distributions.BernoulliFromProbs(p.tensor("probs")))
		}
		return anyKind(distributions.BernoulliFromLogits(p.tensor("logits")))
	},
	"Beta": func(p *arguments) distribution {
		return anyKind(distributions.NewBeta(p.tensor("concentration1"), p.tensor("concentration0")))
	},
	"MultivariateNormal": func(p *arguments) distribution {
		if p.isNone("scale_tril") {
			return anyKind(distributions.NewMultivariateNormal(p.tensor("loc"), p.tensor("covariance_matrix")))
		}
		return anyKind(distributions.MultivariateNormalFromScale(p.tensor("loc"), p.tensor("scale_tril")))
	},
}

func (a *arguments) distribution(name string) distribution {
	return value[distribution](a.program, a.raw(name))
}

var distributionOps = map[string]binding{
	"distribution": func(a *arguments) any { return choice(a, "kind", distributionKinds)(a.nested("parameters")) },
	"log_prob":     func(a *arguments) any { return a.distribution("distribution").LogProb(a.input()) },
	"entropy":      func(a *arguments) any { return a.distribution("distribution").Entropy() },
	"kl_divergence": func(a *arguments) any {
		return a.distribution("distribution").kl(a.distribution("other"))
	},
	"moments": func(a *arguments) any {
		d := a.distribution("distribution").density.(interface {
			Mean() *tensor.Tensor
			Variance() *tensor.Tensor
		})
		return []*tensor.Tensor{d.Mean(), d.Variance()}
	},
}
