// Package linalg has matrix factorizations, least squares, norms and the less common products.
// Solve, Inverse, Det and Cholesky are methods of tensor.Tensor.
//
// A tensor [..., m, n] is a batch of matrices. Factorizations take real, finite floats. They run
// in gonum's LAPACK, on the CPU and in float64 whatever the tensor's device and dtype, and the
// results have that device and dtype again. All can be differentiated to any order.
//
// Misuse panics with a *tensor.Error, as in package tensor. Every function is safe from several
// goroutines.
package linalg
