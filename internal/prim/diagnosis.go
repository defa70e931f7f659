package prim

// A Fact is one line of what "strut doctor" says about the machine.
type Fact struct{ Name, Value string }

// A Diagnosable is a back end that can say what a check of it may expect, and what it reached.
type Diagnosable interface {
	// MultipliesBFloat16 reports whether the hardware has products of BFloat16 matrices.
	MultipliesBFloat16() bool
	// Launched says for each kernel, by module and name, whether this process has run it.
	Launched() map[string]map[string]bool
}
