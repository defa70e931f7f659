package doctor

import (
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/fft"
)

var copies = []trial{
	{"fills", reals, func(s *source) tensors {
		return tensors{s.Full(3, 1031), s.Arange(0, 101, 1), s.Eye(9)}
	}},
	{"layouts", reals, func(s *source) tensors {
		x := s.normal(67, 45)
		return tensors{
			x.Clone(), x.T().Contiguous(), x.Flip(1), tensor.Cat(1, x, x.SliceStep(1, 1, 45, 3)),
		}
	}},
	{"conversions", reals, func(s *source) (converted tensors) {
		x := s.uniform(0, 100, 1031)
		for _, dtype := range reals {
			converted = append(converted, x.To(dtype))
		}
		return append(converted, x.To(tensor.Bool))
	}},
	{"choices", reals, func(s *source) tensors {
		chosen := s.indices(2, 13, 79).To(tensor.Bool)
		return tensors{tensor.Where(chosen, s.variable(13, 79), s.variable(79))}
	}},
}

var arithmetic = []trial{
	{"two operands", reals, func(s *source) tensors {
		a, b := s.variable(13, 79), s.variable(13, 79)
		return tensors{
			a.Add(b), a.Mul(b), a.Maximum(b), a.Mul(b.At(0)), a.AddScalar(3), a.Abs(), a.Lt(b), a.Eq(b),
		}
	}},
	{"integers", integers, func(s *source) tensors {
		a, b := s.normal(1031), s.normal(1031)
		return tensors{a.Sub(b), a.FloorDivide(b), a.Remainder(b), a.BitwiseXor(b), a.BitwiseNot()}
	}},
	{"activations", floats, func(s *source) tensors {
		x := s.variable(1031)
		return tensors{
			x.ReLU(), x.Tanh(), x.Sigmoid(), x.SiLU(), x.GELU(), x.GELUTanh(), x.ELU(1), x.Mish(),
			x.LeakyReLU(0.25), x.Softplus(1, 20),
		}
	}},
	{"functions", floats, func(s *source) tensors {
		x, p := s.variable(1031), s.tracked(s.uniform(0.5, 3, 1031))
		return tensors{
			x.Exp(), x.Sin(), x.Cos(), x.Atan(), x.Erf(), x.Floor(), x.Round(), x.Div(p), x.Atan2(p),
			p.Log(), p.Log1p(), p.Sqrt(), p.Rsqrt(), p.Pow(x), p.Lgamma(),
		}
	}},
}

var random = []trial{
	// Which numbers a seed gives depends on the dtype, so here the reference takes the tested one.
	{"floats", floats, func(s *source) tensors {
		f := tensor.Factory{Device: s.Device, DType: s.tested, Generator: tensor.NewGenerator(1)}
		return tensors{f.Rand(1031), f.Randn(1031), f.Bernoulli(0.3, 1031), f.Exponential(2, 1031)}
	}},
	{"integers", integers[:1], func(s *source) tensors {
		f := tensor.Factory{Device: s.Device, Generator: tensor.NewGenerator(1)}
		return tensors{f.RandInt(1000, 1031), f.RandPerm(300)}
	}},
	{"dropout", floats, func(s *source) tensors {
		return tensors{s.variable(13, 79).Dropout(0.25, tensor.NewGenerator(1))}
	}},
}

var reductions = []trial{
	{"rows and columns", numbers, func(s *source) tensors {
		x := s.variable(37, 301)
		return tensors{x.Sum(1), x.Sum(0), x.Amax(1), x.Amin(0), x.ArgMax(1), x.ArgMin(0)}
	}},
	{"long lines", numbers, func(s *source) tensors {
		x := s.uniform(0, 1.5, 40_001, 2)
		return tensors{x.Sum(), x.Sum(0), x.Amax(), x.View(-1).ArgMax(0)}
	}},
	{"statistics", floats, func(s *source) tensors {
		x := s.variable(19, 301)
		return tensors{x.Mean(1), x.Var(1), x.VectorNorm(2, 0), x.LogSumExp(1)}
	}},
}

var scans = []trial{
	{"sums", numbers, func(s *source) tensors {
		x := s.variable(5, 1031)
		return tensors{x.CumSum(1), x.CumSum(0), s.normal(20_001).CumSum(0)}
	}},
	{"products and maxima", numbers, func(s *source) tensors {
		largest, where := s.normal(5, 1031).CumMax(1)
		return tensors{s.uniform(1, 2, 70, 7).CumProd(1), largest, where}
	}},
	{"logarithms", floats, func(s *source) tensors {
		return tensors{s.normal(5, 301).LogCumSumExp(1)}
	}},
}

var sorting = []trial{
	{"short lines", numbers, func(s *source) tensors {
		x := s.normal(7, 131)
		sorted, order := x.Sort(1)
		best, where := x.TopK(1, 5)
		return tensors{sorted, order, best, where, sorted.SearchSorted(s.normal(7, 20))}
	}},
	{"a long line", numbers, func(s *source) tensors {
		return tensors{s.normal(5003).ArgSortDescending(0)}
	}},
}

var indexing = []trial{
	{"gathers", numbers, func(s *source) tensors {
		x := s.variable(23, 67)
		return tensors{
			x.Gather(1, s.indices(67, 23, 40)), x.Index(s.indices(23, 50), s.indices(67, 50)),
		}
	}},
	{"scatters", numbers, func(s *source) tensors {
		x, index, values := s.normal(23, 67), s.indices(67, 23, 40), s.normal(23, 40)
		return tensors{
			x.Scatter(1, index, values), x.ScatterAdd(1, index, values),
			x.ScatterReduce(1, index, values, tensor.ScatterOptions{Mode: tensor.ScatterMax}),
		}
	}},
	{"a few indices", numbers, func(s *source) tensors {
		return tensors{s.normal(23, 5).ScatterAdd(1, s.indices(5, 23, 3), s.normal(23, 3))}
	}},
	{"embeddings", floats, func(s *source) tensors {
		return tensors{s.variable(101, 68).Embedding(s.indices(101, 3, 29))}
	}},
	{"a frequent index", floats, func(s *source) tensors {
		return tensors{s.variable(3, 12).Embedding(s.indices(3, 2500))}
	}},
	{"a frequent index, counted", integers[:1], func(s *source) tensors {
		return tensors{s.Zeros(3).IndexAdd(0, s.indices(3, 2500), s.normal(2500))}
	}},
}

var fourier = []trial{
	{"transforms", wideFloats, func(s *source) tensors {
		return tensors{
			fft.RFFT(s.variable(9, 256)).ViewAsReal(), fft.FFT(s.variable(9, 210)).ViewAsReal(),
		}
	}},
	{"complex numbers", wideFloats, func(s *source) tensors {
		a, b := s.variable(301, 2).ViewAsComplex(), s.variable(301, 2).ViewAsComplex()
		return tensors{a.Mul(b).ViewAsReal(), a.Conj().Exp().ViewAsReal(), a.Abs()}
	}},
}
