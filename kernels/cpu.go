package kernels

import "github.com/strut/strut/kernels/internal/cpu"

// CPU is the back end that computes on the processor's own cores, in Go and Go assembly.
// Its results have the same bits for any GOMAXPROCS.
var CPU Backend = cpu.Backend
