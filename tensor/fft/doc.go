// Package fft has discrete Fourier transforms, the short-time transform and its inverse, and
// windows. Names and results are those of torch.fft.
//
//	spectrum := fft.RFFT(signal)
//	again := fft.IRFFT(spectrum, fft.Sizes(signal.Size(-1)))
//
// Float64 and Complex128 are transformed in double precision, and all other dtypes in single. Any
// length n takes time in proportion to n·log n; one whose prime factors are 2, 3, 5 and 7 is
// several times faster than its neighbours. Transforms run on the CPU, so a tensor on another
// device is copied there and back. All can be differentiated to any order.
//
// Misuse panics with a *tensor.Error, as in package tensor. Every function is safe from several
// goroutines.
package fft
