package ops

import (
	"slices"

	"github.com/strut/strut/state/onnx/internal/engine"
	"github.com/strut/strut/tensor"
)

type convolver = func(x, weight, bias *tensor.Tensor) *tensor.Tensor

// convolutionOf returns how to get the arguments of a tensor's convolution. The input may need
// padding that those cannot express.
func convolutionOf(n node) func(x, weight *tensor.Tensor) (*tensor.Tensor, tensor.ConvOptions) {
	given, groups := windowOf(n), n.Int("group", 1)
	return func(x, weight *tensor.Tensor) (*tensor.Tensor, tensor.ConvOptions) {
		w := given.over(x, weight.Shape()[min(2, weight.Rank()):])
		options := tensor.ConvOptions{Stride: w.stride, Dilation: w.dilation, Groups: groups}
		if !slices.Equal(w.before, w.after) {
			return w.pad(x, 0), options
		}
		options.Padding = w.before
		return x, options
	}
}

func convolverOf(n node) convolver {
	prepare := convolutionOf(n)
	return func(x, weight, bias *tensor.Tensor) *tensor.Tensor {
		x, options := prepare(x, weight)
		byRank := [...]func(x, weight, bias *tensor.Tensor, o tensor.ConvOptions) *tensor.Tensor{
			3: (*tensor.Tensor).Conv1d, 4: (*tensor.Tensor).Conv2d, 5: (*tensor.Tensor).Conv3d,
		}
		return byRank[x.Rank()](x, weight, bias, options)
	}
}

func conv(n node) run {
	convolve := convolverOf(n)
	return func(c call) { c.Return(convolve(c.In(0), c.In(1), c.Optional(2))) }
}

func convTranspose(n node) run {
	given, groups := windowOf(n), n.Int("group", 1)
	longer, wanted := n.Ints("output_padding"), n.Ints("output_shape")
	byRank := map[int]func(x, weight, bias *tensor.Tensor, o tensor.ConvTransposeOptions) *tensor.Tensor{
		3: (*tensor.Tensor).ConvTranspose1d, 4: (*tensor.Tensor).ConvTranspose2d,
		5: (*tensor.Tensor).ConvTranspose3d,
	}
	return func(c call) {
		x, weight := c.In(0), c.In(1)
		if byRank[x.Rank()] == nil {
			engine.Failf("it takes 1 to 3 dimensions after the channels, not the shape %v", x.Shape())
		}
		w, more := given.sized(weight.Shape()[2:]), append(slices.Clone(longer), 0, 0, 0)
		y := byRank[x.Rank()](x, weight, nil,
			tensor.ConvTransposeOptions{Stride: w.stride, Dilation: w.dilation, Groups: groups})
		for i := range w.size { // its padding is what is cut off the whole result
			whole := y.Size(2+i) + more[i]
			if wanted != nil {
				w.split(i, max(0, whole-wanted[len(wanted)-len(w.size)+i]))
				more[i] += max(0, wanted[len(wanted)-len(w.size)+i]-whole)
			} else if w.auto != givenPads {
				w.split(i, whole-x.Size(2+i)*w.stride[i])
			}
			y = padded(y, 2+i, -w.before[i], more[i]-w.after[i], 0)
		}
		if bias := c.Optional(2); bias != nil {
			y = y.Add(perChannel(bias, y))
		}
		c.Return(y)
	}
}

// causalConv convolves each channel by itself, after what the last call ended in.
func causalConv(n node) run {
	dilation := n.Int("dilation", 1)
	activates := engine.Choice(n, "activation", "none",
		map[string]bool{"none": false, "silu": true, "swish": true})
	return func(c call) {
		x, weight, past := c.In(0), c.In(1), c.Optional(3)
		history := (weight.Size(2) - 1) * dilation
		if past == nil {
			past = x.Factory().Zeros(x.Size(0), x.Size(1), history)
		}
		all := tensor.Cat(2, past, x)
		if x.Size(2) > 0 {
			x = all.Conv1d(weight, c.Optional(2),
				tensor.ConvOptions{Dilation: []int{dilation}, Groups: x.Size(1)})
		}
		if activates {
			x = x.SiLU()
		}
		c.Return(x, all.Narrow(2, all.Size(2)-history, history))
	}
}

func col2Im(n node) run {
	given := windowOf(n)
	return func(c call) {
		patches, image := c.In(0), c.Ints(1)
		w, whole := given.sized(c.Ints(2)), []int{1, 1}
		for i, length := range image {
			whole = append(whole, w.before[i]+length+w.after[i])
		}
		pixels := w.patches(positions(c, product(whole)).Reshape(whole...))
		pixels = pixels.Reshape(-1, product(w.size)).Transpose(0, 1).Reshape(-1)
		patches = patches.Unflatten(1, -1, product(w.size)).Flatten(2, 3)
		whole[0], whole[1] = patches.Size(0), patches.Size(1)
		y := patches.Factory().Zeros(whole...).Flatten(2, -1)
		y = y.IndexAdd(2, pixels, patches).Reshape(whole...)
		for i, length := range image {
			y = y.Narrow(2+i, w.before[i], length)
		}
		c.Return(y)
	}
}

func init() {
	define("Conv", 1, 3, 1, conv)
	define("ConvTranspose", 1, 3, 1, convTranspose)
	define("CausalConvWithState", 27, 4, 2, causalConv)
	define("Col2Im", 18, 3, 1, col2Im)
}
