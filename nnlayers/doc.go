// Package nnlayers provides layers, losses, initializers and parametrizations.
//
// Names, state keys, default settings and default initialization are PyTorch's. A
// constructor takes the required sizes, then options:
//
//	model := nnlayers.NewSequential(
//		nnlayers.NewLinear(4, 8, nnlayers.NoBias()),
//		nnlayers.NewReLU(),
//		nnlayers.NewLinear(8, 2),
//	)
//
// Each constructor's comment lists its options. Every layer that has parameters or a
// random stream also takes the storage options [WithFactory] and [Uninitialized]. An option
// that does not apply, like any other misuse, panics with a *tensor.Error.
//
// The package uses only Strut's public API, so each layer is a pattern for your own:
// fields, a constructor that ends in module.Register, and a Forward that ends in Observed.
// The files of Linear, LayerNorm, Embedding and the convolutions compile in any package as they
// are. They read their options with package nnlayers/kit.
//
// # Goroutines
//
// Any number of goroutines may call Forward on one layer, except that batch norm and
// spectral norm change their buffers in training mode. A [KVCache] belongs to one sequence
// of calls.
package nnlayers
