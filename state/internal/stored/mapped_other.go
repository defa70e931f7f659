//go:build !linux && !darwin

package stored

import "os"

// Files are read instead. On Windows a mapped file could not be saved over.
func mapPages(*os.File, int64, int) []byte { return nil }

func unmapPages([]byte) {}

func evictPages([]byte) {}
