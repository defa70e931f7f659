package replay

import "github.com/strut/strut/tensor"

var complexOps = map[string]binding{
	"real": unary(T.Real), "imag": unary(T.Imag), "angle": unary(T.Angle), "conj": unary(T.Conj),
	"view_as_real": unary(T.ViewAsReal), "view_as_complex": unary(T.ViewAsComplex),
	"complex": binary(tensor.Complex, nil), "polar": binary(tensor.Polar, nil),
}
