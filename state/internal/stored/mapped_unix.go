//go:build linux || darwin

package stored

import (
	"os"

	"golang.org/x/sys/unix"
)

// mapPages returns nil if the file system or a limit forbids it. A nil file gives zeros.
func mapPages(file *os.File, offset int64, length int) []byte {
	descriptor, kind := -1, unix.MAP_ANON
	if file != nil {
		descriptor, kind = int(file.Fd()), unix.MAP_NORESERVE
	}
	pages, _ := unix.Mmap(descriptor, offset, length,
		unix.PROT_READ|unix.PROT_WRITE, unix.MAP_PRIVATE|kind)
	return pages
}

// A failure of either only leaves memory in use.

func unmapPages(pages []byte) { _ = unix.Munmap(pages) }

func evictPages(pages []byte) { _ = unix.Madvise(pages, unix.MADV_DONTNEED) }
