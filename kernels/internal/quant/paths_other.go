//go:build !amd64 && !arm64

package quant

func available() []*routines { return []*routines{plainGo} }
