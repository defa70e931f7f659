package vision

import (
	"github.com/strut/strut/internal/prim"
	"github.com/strut/strut/kernels/internal/parallel"
)

// Conv sets y to the convolution of x with f, and then applies e. x has f.In channels for
// each group.
func Conv(y, x Images, f Filters, w prim.Window, e Epilogue) {
	finish, scratch := e.finisher(y.Channels)
	defer scratch.Return()
	if isDepthwise(x, f) {
		depthwiseOutput(y, x, f, e.Bias, finish, w)
		return
	}
	f, merged := f.mergedFor(x, x.Channels/f.In)
	defer merged.Return()
	eachGroup(y, x, f, func(y, x Images, f Filters, firstOut int) {
		bias, finish := e.Bias, finish.from(firstOut)
		if bias != nil {
			bias = bias[firstOut:][:f.Out]
		}
		if !suitsWinograd(y, f, w) || !winogradOutput(y, x, f, bias, finish, w) {
			directOutput(y, x, f, bias, finish, w)
		}
	})
}

// ConvInputGrad sets x to the gradient of Conv's input, given that of its output in y.
func ConvInputGrad(x, y Images, f Filters, w prim.Window) {
	if isDepthwise(x, f) {
		depthwiseInputGrad(x, y, f, w)
		return
	}
	f, merged := f.mergedFor(y, x.Channels/f.In)
	defer merged.Return()
	eachGroup(y, x, f, func(y, x Images, f Filters, _ int) {
		if !suitsWinograd(y, f, w) || !winogradInputGrad(x, y, f, w) {
			directInputGrad(x, y, f, w)
		}
	})
}

// ConvWeightGrad writes to f the gradient of Conv's filters, given that of its output in y.
func ConvWeightGrad(f Filters, x, y Images, w prim.Window, mode prim.WriteMode) {
	if mode == prim.Accumulate {
		sum, term := f.Data, parallel.Borrow(len(f.Data))
		defer term.Return()
		defer addParts(sum, term.Data)
		f.Data = term.Data
	}
	if isDepthwise(x, f) {
		depthwiseWeightGrad(f, x, y, w)
		return
	}
	groups := x.Channels / f.In
	if count := groupsToMerge(f, groups); count > 1 {
		merged, scratch := f.roomToMerge(count)
		defer scratch.Return()
		weightGradByGroup(merged, x, y, w)
		f.eachWeight(merged, groups, func(own, inMerged *float32) { *own = *inMerged })
		return
	}
	weightGradByGroup(f, x, y, w)
}

func weightGradByGroup(f Filters, x, y Images, w prim.Window) {
	eachGroup(y, x, f, func(y, x Images, f Filters, _ int) {
		if suitsWinograd(y, f, w) {
			winogradWeightGrad(f, x, y, w)
		} else {
			directWeightGrad(f, x, y, w)
		}
	})
}

// isDepthwise reports whether each channel has its own filter, or a few.
func isDepthwise(x Images, f Filters) bool {
	const mostFilters = 16
	return f.In == 1 && (f.Out == 1 || x.Channels > 1 && f.Out <= mostFilters*x.Channels)
}

func eachGroup(y, x Images, f Filters, convolve func(y, x Images, f Filters, firstOut int)) {
	groups := x.Channels / f.In
	for g := range groups {
		convolve(y.group(g, groups), x.group(g, groups), f.group(g, groups), g*f.Out/groups)
	}
}
