package faulty

import "github.com/strut/strut/tensor"

func dropped(x, y *tensor.Tensor, l *Leaf) {
	x.Add(y)            // want `the result of Add is dropped, and Add changes nothing in place; assign the result, or call AddInPlace`
	x.To(tensor.Int64)  // want `the result of To is dropped`
	l.W.Value().Sub(y)  // want `the result of Sub is dropped.*use the result$`
	x.Chunk(0, 2)       // want `the result of Chunk is dropped`
	tensor.Cat(0, x, y) // want `the result of Cat is dropped`
}

func unread(all []*tensor.Tensor, sum *tensor.Tensor) {
	for _, each := range all {
		each.Add(sum) // want `the result of Add is dropped.*use the result, or call AddInPlace`
		sum.Exp()     // want `the result of Exp is dropped.*assign the result`
	}
}
