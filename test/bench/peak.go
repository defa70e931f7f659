package main

// An arithmetic is a kind of multiply-add that a processor has a peak for.
type arithmetic int

const (
	float32s arithmetic = iota
	bfloat16s
	int8s
)

// work is the least that one step has to do.
type work struct {
	operations float64 // in products and attention; a multiply-add is two
	arithmetic arithmetic
	bytes      float64 // of weights to read, where that could take longer
}

// peaks is the line that test/peers/peak.c prints: what all cores do in a second.
type peaks struct{ Float32, BFloat16, Int8, Bytes float64 }

// share returns how near a step comes to the peak that bounds it, and that peak's name.
func (p peaks) share(w work, seconds float64) (percent float64, bound string) {
	rate := [...]float64{float32s: p.Float32, bfloat16s: p.BFloat16, int8s: p.Int8}[w.arithmetic]
	computing, reading := w.operations/rate, w.bytes/p.Bytes
	if reading > computing {
		return 100 * reading / seconds, "memory"
	}
	return 100 * computing / seconds, "arithmetic"
}
