//go:build !amd64 && !arm64

package goroutine

// CurrentKey returns the key of the calling goroutine.
func CurrentKey() Key { return Key(CurrentID()) }
