package doctor

import "github.com/strut/strut/tensor"

var softmaxes = []trial{
	{"short rows", floats, func(s *source) tensors {
		x := s.variable(19, 67)
		return tensors{x.Softmax(1), x.LogSoftmax(1), x.Softmax(0)}
	}},
	{"long rows", floats, func(s *source) tensors {
		return tensors{s.variable(2, 5003).LogSoftmax(1)}
	}},
	{"cross entropy", floats, func(s *source) tensors {
		logits, classes := s.variable(19, 301), s.indices(301, 19)
		each := tensor.ClassLossOptions{LabelSmoothing: 0.1, Reduction: tensor.ReduceNone}
		return tensors{logits.CrossEntropy(classes), logits.CrossEntropyWith(classes, each)}
	}},
}

var norms = []trial{
	{"layer and RMS norm", floats, func(s *source) (normed tensors) {
		for _, width := range []int{67, 768} {
			x, row := s.variable(11, width), []int{width}
			weight, bias := s.variable(width), s.variable(width)
			normed = append(normed, x.LayerNorm(row, weight, bias, 1e-5), x.RMSNorm(row, weight, 1e-5))
		}
		return normed
	}},
	{"group norm", floats, func(s *source) tensors {
		return tensors{s.variable(2, 12, 7, 9).GroupNorm(3, s.variable(12), s.variable(12), 1e-5)}
	}},
	{"batch norm", floats, func(s *source) (normed tensors) {
		for _, x := range (tensors{s.variable(3, 16, 7, 9), s.channelsLast(3, 16, 7, 9)}) {
			for _, training := range []bool{true, false} {
				o := tensor.BatchNormOptions{
					Training: training, RunningMean: s.normal(16), RunningVar: s.uniform(0.5, 2, 16),
				}
				normed = append(normed, x.BatchNorm(s.variable(16), s.variable(16), o), o.RunningVar)
			}
		}
		return normed
	}},
}

// heads are the sizes of an attention.
type heads struct{ count, keyCount, queries, keys, width int }

func (h heads) attend(s *source, o tensor.AttentionOptions) *tensor.Tensor {
	o.GroupedQueries = true
	q := s.variable(1, h.queries, h.count, h.width).Transpose(1, 2)
	k, v := s.variable(1, h.keyCount, h.keys, h.width), s.variable(1, h.keyCount, h.keys, h.width)
	return q.AttentionWith(k, v, o)
}

// Tensor cores take 16 bits, in a kernel for each width of a head.
var attention = []trial{
	{"causal", floats, func(s *source) (attended tensors) {
		for _, width := range []int{64, 128, 256} {
			h := heads{count: 2, keyCount: 1, queries: 67, keys: 67, width: width}
			o := tensor.AttentionOptions{Causal: tensor.CausalTopLeft}
			attended = append(attended, h.attend(s, o))
		}
		return attended
	}},
	{"a mask and dropout", floats, func(s *source) tensors {
		h := heads{count: 2, keyCount: 2, queries: 37, keys: 131, width: 64}
		return tensors{h.attend(s, tensor.AttentionOptions{
			Mask:    s.indices(4, h.queries, h.keys).To(tensor.Bool),
			Dropout: 0.25, Stream: tensor.NewGenerator(1),
		})}
	}},
	{"an odd width", floats, func(s *source) tensors {
		h := heads{count: 2, keyCount: 2, queries: 19, keys: 23, width: 21}
		return tensors{h.attend(s, tensor.AttentionOptions{Mask: s.normal(h.queries, h.keys)})}
	}},
	{"decoding", floats, func(s *source) (attended tensors) {
		o := tensor.AttentionOptions{GroupedQueries: true, Causal: tensor.CausalBottomRight}
		for _, width := range []int{64, 128} {
			keys, values := s.normal(1, 1, 1100, width), s.normal(1, 1, 1100, width)
			attended = append(attended, s.normal(1, 4, 1, width).AttentionWith(keys, values, o))
		}
		return attended
	}},
	{"rotation", floats, func(s *source) tensors {
		x, cos, sin := s.variable(3, 19, 40), s.uniform(-1, 1, 19, 20), s.uniform(-1, 1, 19, 20)
		return tensors{
			tensor.Rotation{Cos: cos, Sin: sin}.Apply(x),
			tensor.Rotation{Cos: cos, Sin: sin, Interleaved: true}.Apply(x),
		}
	}},
}

var recurrent = []trial{
	{"LSTM", floats, func(s *source) tensors {
		const steps, batch, hidden = 4, 9, 33
		gates := s.variable(steps, batch, 4*hidden)
		h, c := s.variable(batch, hidden), s.variable(batch, hidden)
		hs, cs := gates.LSTM(h, c, s.weight(4*hidden, hidden))
		return tensors{hs, cs}
	}},
}
