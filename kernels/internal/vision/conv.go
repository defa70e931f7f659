package vision

import "github.com/strut/strut/internal/prim"

// Conv sets y to the convolution of x with f, plus bias if that is not nil. x has f.In
// channels for each group.
func Conv(y, x Images, f Filters, bias []float32, w prim.Window) {
	if isDepthwise(x, f) {
		depthwiseOutput(y, x, f, bias, w)
		return
	}
	eachGroup(y, x, f, func(y, x Images, f Filters, firstOut int) {
		own := bias
		if bias != nil {
			own = bias[firstOut:][:f.Out]
		}
		if !suitsWinograd(y, f, w) || !winogradOutput(y, x, f, own, w) {
			directOutput(y, x, f, own, w)
		}
	})
}

// ConvInputGrad sets x to the gradient of Conv's input, given that of its output in y.
func ConvInputGrad(x, y Images, f Filters, w prim.Window) {
	if isDepthwise(x, f) {
		depthwiseInputGrad(x, y, f, w)
		return
	}
	eachGroup(y, x, f, func(y, x Images, f Filters, _ int) {
		if !suitsWinograd(y, f, w) || !winogradInputGrad(x, y, f, w) {
			directInputGrad(x, y, f, w)
		}
	})
}

// ConvWeightGrad sets f to the gradient of Conv's filters, given that of its output in y.
func ConvWeightGrad(f Filters, x, y Images, w prim.Window) {
	if isDepthwise(x, f) {
		depthwiseWeightGrad(f, x, y, w)
		return
	}
	eachGroup(y, x, f, func(y, x Images, f Filters, _ int) {
		if suitsWinograd(y, f, w) {
			winogradWeightGrad(f, x, y, w)
		} else {
			directWeightGrad(f, x, y, w)
		}
	})
}

func isDepthwise(x Images, f Filters) bool { return f.In == 1 && f.Out == x.Channels }

func eachGroup(y, x Images, f Filters, convolve func(y, x Images, f Filters, firstOut int)) {
	groups := x.Channels / f.In
	for g := range groups {
		convolve(y.group(g, groups), x.group(g, groups), f.group(g, groups), g*f.Out/groups)
	}
}
