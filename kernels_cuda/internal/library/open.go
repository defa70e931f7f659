//go:build cuda

package library

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/ebitengine/purego"
)

// open returns the first of p's files in places that gpu can run and that loads.
func (p product) open(gpu GPU, places []string) (Library, error) {
	// The reason for a failure of dlopen is kept by the thread.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var reasons []string
	for _, place := range places {
		for _, f := range p.files {
			path, open := filepath.Join(place, f.name), f.openAt
			if place == loadersOwn {
				open = f.openByName
			} else if !exists(path) {
				continue
			}
			library, err := open(path, gpu)
			if err == nil {
				return library, nil
			}
			// The loader may come upon a file that was tried already.
			if !slices.Contains(reasons, err.Error()) {
				reasons = append(reasons, err.Error())
			}
		}
	}
	wheel := p.wheel13
	if gpu.refuses(13) != nil {
		wheel = p.wheel12
	}
	return Library{}, fmt.Errorf("%s did not load:\n\t%s;\n\t"+
		"no other copy is in CUDA_HOME, /usr/local/cuda, conda's environment or Python's packages.\n\t"+
		`Run "pip install %s", or add the library's folder to LD_LIBRARY_PATH`,
		p.name, strings.Join(reasons, ";\n\t"), wheel)
}

func (f file) openAt(path string, gpu GPU) (Library, error) {
	if err := gpu.refuses(f.builtFor(path)); err != nil {
		return Library{}, about(path, err)
	}
	// Left to itself, the loader could take the companion from another release.
	companion := filepath.Join(filepath.Dir(path), f.companion)
	if f.companion != "" && exists(companion) {
		handle, err := purego.Dlopen(companion, purego.RTLD_NOW)
		if err != nil {
			return Library{}, about(companion, err)
		}
		defer purego.Dlclose(handle) // f holds it from then on
	}
	handle, err := purego.Dlopen(path, purego.RTLD_NOW)
	if err != nil {
		return Library{}, about(path, err)
	}
	return Library{handle, path}, nil
}

// openByName leaves the search to the loader, which knows the system's folders.
func (f file) openByName(name string, gpu GPU) (Library, error) {
	if err := gpu.refuses(f.cuda); err != nil {
		return Library{}, about(name, err)
	}
	// The loader reads an empty entry, as a stray colon leaves one, as the working directory.
	if slices.Contains(listed("LD_LIBRARY_PATH"), "") && exists(name) {
		return Library{}, about("./"+name,
			errors.New("only an empty entry of LD_LIBRARY_PATH leads here"))
	}
	handle, err := purego.Dlopen(name, purego.RTLD_NOW)
	if err != nil {
		return Library{}, about(name, err)
	}
	path := filepath.Join(folderOf(handle), name)
	if err := gpu.refuses(f.builtFor(path)); err != nil {
		_ = purego.Dlclose(handle)
		return Library{}, about(path, err)
	}
	return Library{handle, path}, nil
}

// folderOf returns where the loader found an open library.
func folderOf(handle uintptr) string {
	const origin, longestPath = 6, 4096 // RTLD_DI_ORIGIN and PATH_MAX
	var dlinfo func(handle uintptr, request int32, answer []byte) int32
	purego.RegisterLibFunc(&dlinfo, purego.RTLD_DEFAULT, "dlinfo")
	answer := make([]byte, longestPath+1)
	dlinfo(handle, origin, answer)
	return string(answer[:bytes.IndexByte(answer, 0)])
}

// about puts path before a reason. One from dlopen starts with it already, or with the name of a
// library that it needs.
func about(path string, reason error) error {
	if strings.HasPrefix(reason.Error(), path+": ") {
		return reason
	}
	return fmt.Errorf("%s: %w", path, reason)
}

// exists holds of a dangling link too, which deserves its reason.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}
