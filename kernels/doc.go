// Package kernels defines what a device must do for Strut. Programs use package tensor instead;
// nothing here knows of gradients.
//
// A [Backend] has a few primitives that every op can be composed of. It may also implement the
// optional interfaces of internal/prim, each a fused fast path for one such composition.
package kernels
