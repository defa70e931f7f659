package prim

// Seal is embedded by each back end. Only this module can name it, so only this
// module can implement the back-end interface.
type Seal struct{}

func (Seal) sealed() {}

// Sealed is what embedding Seal provides.
type Sealed interface{ sealed() }
