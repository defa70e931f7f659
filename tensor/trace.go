package tensor

import "github.com/strut/strut/internal/core"

func (t *Tensor) traced() bool { return t.core().Mode().Traced() }

// summarized returns t, and tells an export that the ops which gave it amount to op of inputs.
func (t *Tensor) summarized(op string, a attributes, inputs ...*Tensor) *Tensor {
	if t.traced() {
		core.Summarize(op, a, t.core(), unwrap(inputs)...)
	}
	return t
}

// pooled is summarized for a pool of x. A divisor of 0 is the number of elements.
func (t *Tensor) pooled(op string, x *Tensor, slides []slide, o AvgPoolOptions) *Tensor {
	if !t.traced() {
		return t
	}
	var size, stride, padding, dilation []int
	for _, s := range slides {
		size, stride = append(size, s.size), append(stride, s.stride)
		padding, dilation = append(padding, s.padding), append(dilation, s.dilation)
	}
	return t.summarized(op, attributes{
		ints("size", size...), ints("stride", stride...), ints("padding", padding...),
		ints("dilation", dilation...), flag("ceil_mode", o.CeilMode),
		flag("exclude_padding", o.ExcludePadding), ints("divisor", o.Divisor),
	}, x)
}
