package translate

var reductions = map[string]rule{
	"Sum": reduction("ReduceSum"), "Mean": reduction("ReduceMean"),
	"SumOfSquares": reduction("ReduceSumSquare"), "SumOfMagnitudes": reduction("ReduceL1"),
	"Amax": extreme("ReduceMax"), "Amin": extreme("ReduceMin"),
	"ArgMax": argExtreme, "ArgMin": argExtreme,
	"SumOfExps": func(c *call) string {
		return c.reduced("ReduceSum", c.op("Exp", c.op("Sub", c.arg(0), c.arg(1))))
	},
	"SumOfSquaredDeviations": func(c *call) string {
		return c.reduced("ReduceSumSquare", c.op("Sub", c.arg(0), c.arg(1)))
	},
	"Prod": func(c *call) string { // of the rows of a matrix
		return c.op("Reshape", c.op("ReduceProd", c.arg(0), c.list(1)), c.sizes(c.out.Shape...))
	},
	"CumSum": func(c *call) string { return c.op("CumSum", c.arg(0), c.integer(c.int("dim"))) },
}

func reduction(op string) rule { return func(c *call) string { return c.reduced(op, c.arg(0)) } }

func (c *call) reduced(op, x string) string {
	axes, rank := c.ints("dims"), len(c.out.Shape)
	switch {
	case c.rank(0) == 0:
		return c.op(op, x)
	case rank == c.rank(0) || rank == c.rank(0)-len(axes):
		return c.opWith(op, with{"keepdims": rank == c.rank(0)}, x, c.list(axes...))
	}
	return c.op("Reshape", c.op(op, x, c.list(axes...)), c.sizes(c.out.Shape...)) // as SumTo needs
}

func extreme(op string) rule {
	return func(c *call) string {
		x, dtype := c.ordered()
		return c.cast(c.reduced(op, x), dtype, c.out.DType)
	}
}

func argExtreme(c *call) string {
	x, _ := c.ordered()
	return c.opWith(c.Op, with{"axis": c.int("dim")}, x)
}
