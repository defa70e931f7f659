package replay

import (
	"slices"

	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/tensor"
	"github.com/strut/strut/tensor/spatial"
)

func convolution(op func(t, weight, bias T, options tensor.ConvOptions) T) binding {
	return func(a *arguments) any {
		options := tensor.ConvOptions{Stride: a.ints("stride"), Dilation: a.ints("dilation"), Groups: a.int("groups")}
		switch a.raw("padding") {
		case "same":
			options.SamePadding = true
		case "valid":
		default:
			options.Padding = a.ints("padding")
		}
		return op(a.input(), a.tensor("weight"), a.tensor("bias"), options)
	}
}

func transposedConvolution(op func(t, weight, bias T, o tensor.ConvTransposeOptions) T) binding {
	return func(a *arguments) any {
		return op(a.input(), a.tensor("weight"), a.tensor("bias"), tensor.ConvTransposeOptions{
			Stride: a.ints("stride"), Padding: a.ints("padding"), OutputPadding: a.ints("output_padding"),
			Dilation: a.ints("dilation"), Groups: a.int("groups"),
		})
	}
}

// spatialInts reads one value for all of dims dimensions, or one for each.
func (a *arguments) spatialInts(name string, dims int) []int {
	values := a.ints(name)
	return slices.Repeat(values, dims/len(values))
}

func maxPool(dims int, op func(T, []int, tensor.MaxPoolOptions) T) binding {
	return func(a *arguments) any {
		size, options := a.spatialInts("kernel_size", dims), tensor.MaxPoolOptions{
			Stride: a.ints("stride"), Padding: a.ints("padding"), Dilation: a.ints("dilation"),
			CeilMode: a.flag("ceil_mode"),
		}
		if a.flag("return_indices") {
			return tensors(a.input().MaxPoolWithIndices(size, options))
		}
		return op(a.input(), size, options)
	}
}

// maxUnpool goes through the layer, which works out the size.
func maxUnpool(dims int, build func(int, ...nn.Option) *nn.MaxUnpool) binding {
	return func(a *arguments) any {
		size, options := a.kernel(nil)
		options = append(options, nn.Padding(a.ints("padding")...))
		if !a.isNone("stride") {
			options = append(options, nn.Stride(a.ints("stride")...))
		}
		given := a.ints("output_size")
		return build(size, options...).Forward(a.input(), a.tensor("indices"), given[max(len(given)-dims, 0):]...)
	}
}

func avgPool(op func(T, []int, tensor.AvgPoolOptions) T) binding {
	return func(a *arguments) any {
		return op(a.input(), a.ints("kernel_size"), tensor.AvgPoolOptions{
			Stride: a.ints("stride"), Padding: a.ints("padding"), CeilMode: a.flag("ceil_mode"),
			ExcludePadding: !a.flag("count_include_pad"), Divisor: a.intOr("divisor_override", 0),
		})
	}
}

// adaptivePool binds a pool whose output size may hold None, which keeps a size.
func adaptivePool(dims int, op func(x T, size []int) T) binding {
	return func(a *arguments) any {
		x, given := a.input(), []any{a.raw("output_size")}
		if a.isList("output_size") {
			given = as[[]any](given[0])
		}
		size := make([]int, dims)
		for d := range size {
			if v := given[d%len(given)]; v != nil {
				size[d] = asInt(v)
			} else {
				size[d] = x.Size(d - dims)
			}
		}
		if a.flag("return_indices") {
			return tensors(x.AdaptiveMaxPoolWithIndices(size...))
		}
		return op(x, size)
	}
}

var interpolateModes = map[string]tensor.InterpolateMode{
	"nearest": tensor.Nearest, "nearest-exact": tensor.NearestExact, "area": tensor.Area,
	"linear": tensor.Bilinear, "bilinear": tensor.Bilinear, "trilinear": tensor.Bilinear,
	"bicubic": tensor.Bicubic, "lanczos": tensor.Lanczos,
}

func interpolate(a *arguments) any {
	x, size, options := a.input(), a.ints("size"), tensor.InterpolateOptions{
		Mode:         choice(a, "mode", interpolateModes),
		AlignCorners: a.flag("align_corners"), Antialias: a.flag("antialias"),
	}
	if a.isList("scale_factor") {
		options.ScaleFactor = each(as[[]any](a.raw("scale_factor")), asFloat)
	} else if !a.isNone("scale_factor") {
		options.ScaleFactor = []float64{a.float("scale_factor")}
	}
	if factors := options.ScaleFactor; a.flag("recompute_scale_factor") {
		for d, length := range x.Shape()[2:] {
			size = append(size, int(float64(length)*factors[d%len(factors)]))
		}
		options.ScaleFactor = nil
	}
	return x.Interpolate(size, options)
}

func (a *arguments) patchOptions() spatial.PatchOptions {
	return spatial.PatchOptions{
		Stride: a.ints("stride"), Padding: a.ints("padding"), Dilation: a.ints("dilation"),
	}
}

func instanceNorm(a *arguments) any {
	options := tensor.BatchNormOptions{
		Training: a.flag("use_input_stats"), Eps: a.float("eps"),
		RunningMean: a.tensor("running_mean"), RunningVar: a.tensor("running_var"),
	}
	// Strut refuses the other momenta, which the result does not depend on.
	if share := a.float("momentum"); share > 0 && share <= 1 {
		options.Momentum = share
	}
	return a.input().InstanceNorm(a.tensor("weight"), a.tensor("bias"), options)
}

var imageOps = map[string]binding{
	"conv1d":           convolution(T.Conv1d),
	"conv2d":           convolution(T.Conv2d),
	"conv3d":           convolution(T.Conv3d),
	"conv_transpose1d": transposedConvolution(T.ConvTranspose1d),
	"conv_transpose2d": transposedConvolution(T.ConvTranspose2d),
	"conv_transpose3d": transposedConvolution(T.ConvTranspose3d),
	"max_pool1d":       maxPool(1, T.MaxPool1d),
	"max_pool2d":       maxPool(2, T.MaxPool2d),
	"max_pool3d":       maxPool(3, T.MaxPool3d),
	"max_unpool1d":     maxUnpool(1, nn.NewMaxUnpool1d),
	"max_unpool2d":     maxUnpool(2, nn.NewMaxUnpool2d),
	"max_unpool3d":     maxUnpool(3, nn.NewMaxUnpool3d),
	"avg_pool1d":       avgPool(T.AvgPool1d),
	"avg_pool2d":       avgPool(T.AvgPool2d),
	"avg_pool3d":       avgPool(T.AvgPool3d),

	"adaptive_avg_pool1d": adaptivePool(1, func(x T, s []int) T { return x.AdaptiveAvgPool1d(s[0]) }),
	"adaptive_avg_pool2d": adaptivePool(2, func(x T, s []int) T { return x.AdaptiveAvgPool2d(s[0], s[1]) }),
	"adaptive_avg_pool3d": adaptivePool(3, func(x T, s []int) T { return x.AdaptiveAvgPool3d(s[0], s[1], s[2]) }),
	"adaptive_max_pool1d": adaptivePool(1, func(x T, s []int) T { return x.AdaptiveMaxPool1d(s[0]) }),
	"adaptive_max_pool2d": adaptivePool(2, func(x T, s []int) T { return x.AdaptiveMaxPool2d(s[0], s[1]) }),
	"adaptive_max_pool3d": adaptivePool(3, func(x T, s []int) T { return x.AdaptiveMaxPool3d(s[0], s[1], s[2]) }),

	"interpolate":   interpolate,
	"instance_norm": instanceNorm,
	"grid_sample": func(a *arguments) any {
		return spatial.GridSample(a.input(), a.tensor("grid"), spatial.SampleOptions{
			Mode: choice(a, "mode", map[string]spatial.SampleMode{
				"bilinear": spatial.Bilinear, "nearest": spatial.Nearest, "bicubic": spatial.Bicubic,
			}),
			Edge: choice(a, "padding_mode", map[string]spatial.Edge{
				"zeros": spatial.Zeros, "border": spatial.Border, "reflection": spatial.Reflection,
			}),
			AlignCorners: a.flag("align_corners"),
		})
	},
	"affine_grid": func(a *arguments) any {
		options := spatial.SampleOptions{AlignCorners: a.flag("align_corners")}
		return spatial.AffineGrid(a.input(), a.ints("size")[2:], options)
	},
	"pixel_shuffle":   func(a *arguments) any { return spatial.PixelShuffle(a.input(), a.int("upscale_factor")) },
	"pixel_unshuffle": func(a *arguments) any { return spatial.PixelUnshuffle(a.input(), a.int("downscale_factor")) },
	"channel_shuffle": func(a *arguments) any { return spatial.ChannelShuffle(a.input(), a.int("groups")) },
	"unfold_patches": func(a *arguments) any {
		return spatial.Unfold(a.input(), a.ints("kernel_size"), a.patchOptions())
	},
	"fold": func(a *arguments) any {
		size := a.spatialInts("output_size", 2)
		return spatial.Fold(a.input(), size[0], size[1], a.ints("kernel_size"), a.patchOptions())
	},
	"local_response_norm": func(a *arguments) any {
		return spatial.LocalResponseNorm(a.input(), a.int("size"), a.float("alpha"), a.float("beta"), a.float("k"))
	},
}
