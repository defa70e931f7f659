package translate

import (
	"math"
	"strings"

	"github.com/strut/strut/tensor"
)

// activations has the elementwise functions of one tensor.
func activations() map[string]rule {
	table := map[string]rule{}
	for name := range strings.FieldsSeq(`Neg Abs Sign Floor Ceil Round Exp Log Sqrt Reciprocal Erf
		Sin Cos Tan Asin Acos Atan Sinh Cosh Tanh Asinh Acosh Atanh Sigmoid Softsign Mish BitwiseNot`) {
		table[name] = func(c *call) string { return c.op(name, c.arg(0)) }
	}
	for name, f := range formulas {
		table[name] = func(c *call) string { return f(c, c.arg(0)) }
	}
	for _, name := range []string{"SiLU", "GELU", "GELUTanh", "Expm1", "Log1p", "Erfc"} {
		table[name] = widened(table[name])
	}
	return table
}

// parameter returns one of the numbers of a pointwise function.
func (c *call) parameter(i int) float64 { return c.setting("numbers", i) }

func (c *call) scaled(x string, factor float64) string {
	if factor == 1 {
		return x
	}
	return c.op("Mul", x, c.float(factor))
}

func (c *call) shifted(x string, offset float64) string { return c.op("Add", x, c.float(offset)) }

var formulas = map[string]func(c *call, x string) string{
	"Square":    func(c *call, x string) string { return c.op("Mul", x, x) },
	"Rsqrt":     func(c *call, x string) string { return c.op("Reciprocal", c.op("Sqrt", x)) },
	"Exp2":      func(c *call, x string) string { return c.op("Pow", c.float(2), x) },
	"Expm1":     func(c *call, x string) string { return c.shifted(c.op("Exp", x), -1) },
	"Log1p":     func(c *call, x string) string { return c.op("Log", c.shifted(x, 1)) },
	"Log2":      func(c *call, x string) string { return c.scaled(c.op("Log", x), math.Log2E) },
	"Log10":     func(c *call, x string) string { return c.scaled(c.op("Log", x), math.Log10E) },
	"Erfc":      func(c *call, x string) string { return c.op("Sub", c.float(1), c.op("Erf", x)) },
	"SiLU":      func(c *call, x string) string { return c.op("Mul", x, c.op("Sigmoid", x)) },
	"Hardswish": func(c *call, x string) string { return c.op("HardSwish", x) },
	"Hardsigmoid": func(c *call, x string) string {
		return c.opWith("HardSigmoid", with{"alpha": 1. / 6}, x)
	},
	"ReLU": func(c *call, x string) string {
		if !c.out.DType.IsFloat() {
			return c.op("Max", x, c.float(0))
		}
		return c.op("Relu", x)
	},
	"Trunc": func(c *call, x string) string {
		return c.op("Mul", c.op("Sign", x), c.op("Floor", c.op("Abs", x)))
	},
	"Logit": func(c *call, x string) string {
		return c.op("Log", c.op("Div", x, c.op("Sub", c.float(1), x)))
	},
	"GELU": func(c *call, x string) string { // as runtimes recognise it
		gate := c.shifted(c.op("Erf", c.op("Div", x, c.float(math.Sqrt2))), 1)
		return c.scaled(c.op("Mul", x, gate), 0.5)
	},
	"GELUTanh": func(c *call, x string) string {
		inner := c.op("Add", x, c.scaled(c.op("Pow", x, c.float(3)), 0.044715))
		gate := c.shifted(c.op("Tanh", c.scaled(inner, math.Sqrt2/math.SqrtPi)), 1)
		return c.op("Mul", c.scaled(x, 0.5), gate)
	},
	"LeakyReLU": func(c *call, x string) string {
		return c.opWith("LeakyRelu", with{"alpha": c.parameter(0)}, x)
	},
	"ELU": func(c *call, x string) string {
		slope, depth, rate := c.parameter(0), c.parameter(1), c.parameter(2)
		if rate != 1 {
			return c.opWith("Celu", with{"alpha": depth}, x)
		}
		return c.scaled(c.opWith("Elu", with{"alpha": depth / slope}, x), slope)
	},
	"Softplus": func(c *call, x string) string {
		beta, threshold := c.parameter(0), c.parameter(1)
		z := c.scaled(x, beta)
		return c.op("Where", c.op("Greater", z, c.float(threshold)), x,
			c.scaled(c.op("Softplus", z), 1/beta))
	},
	"LogSigmoid": func(c *call, x string) string {
		return c.op("Neg", c.op("Softplus", c.op("Neg", x)))
	},
	"NaNToNum": func(c *call, x string) string {
		y := c.op("Where", c.op("IsNaN", x), c.float(c.parameter(0)), x)
		for i, infinity := range []float64{math.Inf(1), math.Inf(-1)} {
			y = c.op("Where", c.op("Equal", x, c.float(infinity)), c.float(c.parameter(1+i)), y)
		}
		return y
	},
	"ZeroForNaN": func(c *call, x string) string {
		return c.op("Where", c.op("IsNaN", x), c.float(0), x)
	},
	"GLU": func(c *call, x string) string {
		halves := c.node("Split", 2, with{"axis": c.int("dim"), "num_outputs": 2}, x)
		return c.op("Mul", halves[0], c.op("Sigmoid", halves[1]))
	},
	"Softmax": softmax, "LogSoftmax": softmax,
}

func softmax(c *call, x string) string { return c.opWith(c.Op, with{"axis": c.int("dim")}, x) }

// ordered returns the first input in a dtype that ONNX finds extremes of.
func (c *call) ordered() (x string, dtype tensor.DType) {
	if dtype = c.Inputs[0].DType; dtype == tensor.Bool || dtype == tensor.Int16 {
		dtype = tensor.Int32
	}
	return c.as(dtype, 0), dtype
}
