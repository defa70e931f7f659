// Package kit has the parts from which the layers of package nnlayers are made: options,
// parameters that follow the storage options, and errors. Use it to write a layer of your own.
//
// A layer declares each setting once, with a function that makes its option:
//
//	var slope = kit.NewSetting[float64]("Slope")
//
//	func Slope(v float64) kit.Option { return slope.Option(v) }
//
// Its constructor fills in the defaults, and says where the value of each option goes. Any other
// option is refused, so none can be accepted and then forgotten:
//
//	func NewGate(width int, options ...kit.Option) *Gate {
//		g := &Gate{slope: 1}
//		var b kit.Builder
//		b.Read("NewGate", options, slope.Into(&g.slope), b.AcceptWeightInit())
//		g.Weight = b.Weight(tensor.Factory.Ones, width)
//		return module.Register(g)
//	}
package kit
