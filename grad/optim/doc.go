// Package optim updates a model's parameters from their gradients, with PyTorch's
// algorithms and defaults.
//
//	optimizer := optim.NewAdamW(model, 3e-4, optim.WeightDecay(0.1))
//	for … {
//		optimizer.ZeroGrad()
//		if err := grad.Backward(loss); err != nil { … }
//		if err := optimizer.Step(); err != nil { … }
//	}
//
// An optimizer takes the model, and each step checks that the model still holds
// the parameters that it had then. State is saved by key, and follows a parameter
// to another device or dtype, though never into 16 bits. A constructor panics with a
// *tensor.Error if it is misused. Nothing here is safe for concurrent use.
package optim
