package translate

import "github.com/strut/strut/state/onnx/internal/trace"

// layers has the products and the norms.
var layers = map[string]rule{
	"MatMul": func(c *call) string { return c.op("MatMul", c.arg(0), c.arg(1)) },
	"Linear": linear, "LayerNorm": layerNorm, "RMSNorm": widened(rmsNorm), "BatchNorm": batchNorm,
	"NormOfGroups": groupNorm, "Rotate": widened(rotate),
	"ChannelMoments": func(c *call) string {
		axes := c.list(append([]int{0}, span(2, c.rank(0))...)...)
		mean := func(x string) string { return c.opWith("ReduceMean", with{"keepdims": 0}, x, axes) }
		deviation := c.op("Sub", c.in(0), c.op("ReduceMean", c.in(0), axes))
		c.define(c.Outputs[1], mean(c.op("Mul", deviation, deviation)))
		return mean(c.in(0))
	},
}

func linear(c *call) string {
	x, weight, bias := c.arg(0), c.arg(1), c.arg(2)
	if c.rank(0) == 2 && bias != "" {
		return c.opWith("Gemm", with{"transB": 1}, x, weight, bias)
	}
	weight = c.transpose(weight, 1, 0)
	if from := c.Inputs[1].From; from != nil && from.Op == "Transpose" && from.Ints["order"][0].Is(1) {
		weight = c.names[from.Inputs[0]] // as MatMul makes it
	}
	y := c.op("MatMul", x, weight)
	if bias == "" {
		return y
	}
	return c.op("Add", y, bias)
}

func (c *call) width() trace.Size { return c.shape(0)[c.rank(0)-1] }

func layerNorm(c *call) string {
	inputs := []string{c.arg(0), c.argOr(1, 1, c.width())}
	if c.Inputs[2] != nil {
		inputs = append(inputs, c.arg(2))
	}
	return c.opWith("LayerNormalization", with{"axis": -1, "epsilon": c.setting("eps", 0)}, inputs...)
}

func rmsNorm(c *call) string {
	x := c.arg(0)
	square := c.op("ReduceMean", c.op("Pow", x, c.float(2)), c.list(-1))
	y := c.op("Div", x, c.op("Sqrt", c.shifted(square, c.setting("eps", 0))))
	if c.Inputs[1] == nil {
		return y
	}
	return c.op("Mul", y, c.arg(1))
}

func batchNorm(c *call) string {
	channels := c.shape(0)[1]
	return c.opWith("BatchNormalization", with{"epsilon": c.setting("eps", 0)},
		c.arg(0), c.argOr(1, 1, channels), c.argOr(2, 0, channels), c.arg(3), c.arg(4))
}

func groupNorm(c *call) string {
	groups := c.int("groups")
	each := func(value float64) string { return c.op("Expand", c.float(value), c.list(groups)) }
	y := c.opWith("InstanceNormalization", with{"epsilon": c.setting("eps", 0)},
		c.op("Reshape", c.arg(0), c.list(0, groups, -1)), each(1), each(0))
	y = c.op("Reshape", y, c.op("Shape", c.in(0)))
	for i, op := range []string{"Mul", "Add"} {
		if c.Inputs[1+i] != nil {
			y = c.op(op, y, c.unsqueeze(c.arg(1+i), span(1, c.rank(0)-1)...))
		}
	}
	return y
}

func rotate(c *call) string {
	x, cos, sin := c.arg(0), c.arg(1), c.arg(2)
	width, interleaved := c.fixed("width", c.width()), c.flag("interleaved")
	part := func(start, end, step int) string {
		return c.op("Slice", x, c.list(start), c.list(end), c.list(-1), c.list(step))
	}
	a, b := part(0, width/2, 1), part(width/2, width, 1)
	if interleaved {
		a, b = part(0, width, 2), part(1, width, 2)
	}
	a, b = c.op("Sub", c.op("Mul", a, cos), c.op("Mul", b, sin)),
		c.op("Add", c.op("Mul", b, cos), c.op("Mul", a, sin))
	if !interleaved {
		return c.opWith("Concat", with{"axis": -1}, a, b)
	}
	pairs := c.opWith("Concat", with{"axis": -1}, c.unsqueeze(a, -1), c.unsqueeze(b, -1))
	return c.op("Reshape", pairs, c.op("Shape", x))
}
