//go:build amd64 || arm64

package goroutine

// CurrentKey returns the key of the calling goroutine: the address of the runtime's
// record of it, which never moves. Nothing reads that record.
func CurrentKey() Key
