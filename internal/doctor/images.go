package doctor

import (
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/spatial"
)

var convolution = []trial{
	{"3×3", floats, func(s *source) tensors {
		weight, bias, o := s.weight(24, 16, 3, 3), s.variable(24), tensor.ConvOptions{Padding: []int{1}}
		return tensors{
			s.channelsLast(2, 16, 11, 9).Conv2d(weight, bias, o),
			s.variable(2, 16, 11, 9).Conv2d(weight, nil, o),
		}
	}},
	{"7×7 with a stride", floats, func(s *source) tensors {
		o := tensor.ConvOptions{Stride: []int{2}, Padding: []int{3}}
		return tensors{s.channelsLast(2, 3, 21, 18).Conv2d(s.weight(16, 3, 7, 7), nil, o)}
	}},
	{"1×1", floats, func(s *source) tensors {
		x, weight := s.channelsLast(2, 32, 7, 9), s.weight(16, 32, 1, 1)
		return tensors{
			x.Conv2d(weight, nil, tensor.ConvOptions{}),
			x.Conv2d(weight, nil, tensor.ConvOptions{Stride: []int{2}}),
		}
	}},
	{"groups", floats, func(s *source) tensors {
		x := s.channelsLast(2, 20, 9, 9)
		return tensors{
			x.Conv2d(s.weight(20, 1, 3, 3), s.variable(20),
				tensor.ConvOptions{Groups: 20, Padding: []int{1}}),
			x.Conv2d(s.weight(6, 10, 3, 2), nil, tensor.ConvOptions{Groups: 2, Dilation: []int{2}}),
		}
	}},
	{"transposed", floats, func(s *source) tensors {
		o := tensor.ConvTransposeOptions{Stride: []int{2}, Padding: []int{1}}
		return tensors{s.variable(2, 8, 5, 7).ConvTranspose2d(s.weight(8, 5, 4, 4), s.variable(5), o)}
	}},
}

var pooling = []trial{
	{"maxima", floats, func(s *source) tensors {
		size, o := []int{3, 3}, tensor.MaxPoolOptions{Stride: []int{2}, Padding: []int{1}}
		return tensors{
			s.channelsLast(2, 20, 11, 13).MaxPool2d(size, o),
			s.variable(2, 3, 11, 13).MaxPool2d(size, o),
		}
	}},
	{"averages", floats, func(s *source) tensors {
		x := s.channelsLast(2, 20, 11, 13)
		return tensors{
			x.AvgPool2d([]int{3, 2}, tensor.AvgPoolOptions{}),
			x.AdaptiveAvgPool2d(1, 1), x.AdaptiveAvgPool2d(4, 5),
		}
	}},
	{"resizing", floats, func(s *source) tensors {
		o := tensor.InterpolateOptions{Mode: tensor.Bilinear}
		return tensors{s.variable(2, 3, 11, 13).Interpolate([]int{17, 9}, o)}
	}},
	{"sampling", wideFloats, func(s *source) tensors {
		grid := s.uniform(-1.1, 1.1, 2, 7, 9, 2)
		return tensors{spatial.GridSample(s.variable(2, 3, 11, 13), grid, spatial.SampleOptions{})}
	}},
}
