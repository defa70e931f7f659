//go:build linux || darwin

package stored

import (
	"os"

	"golang.org/x/sys/unix"
)

// mapPages returns nil if the file system or a limit forbids it.
func mapPages(file *os.File, offset int64, length int) []byte {
	pages, _ := unix.Mmap(int(file.Fd()), offset, length,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|unix.MAP_NORESERVE)
	return pages
}

// A failure of either only leaves memory in use.

func unmapPages(pages []byte) { _ = unix.Munmap(pages) }

func evictPages(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }
