package module

// Pinned reports whether [PinEval] holds m in eval mode.
func Pinned(m Module) bool { return m.base().getMode() == pinned }
