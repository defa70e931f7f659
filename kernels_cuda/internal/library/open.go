//go:build cuda

package library

import (
	"bytes"
	"debug/elf"
	"errors"
	"fmt"
	"io"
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
		old := filepath.Join(place, p.outdated)
		if p.outdated != "" && place != loadersOwn && exists(old) {
			reasons = append(reasons, old+": built for CUDA 11, and Strut needs 12 or later")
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
	if err := f.checkLengths(filepath.Dir(path)); err != nil {
		return Library{}, err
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
		return Library{}, fmt.Errorf("%s: not looked for in the system, since it is %w", name, err)
	}
	for _, folder := range loadersFolders() { // the loader would come to these first
		if err := f.checkLengths(folder); err != nil {
			return Library{}, err
		}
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

// checkLengths fails if f or its companion in folder lacks its end. The loader would map such a
// file all the same, and the process would die of SIGBUS.
func (f file) checkLengths(folder string) error {
	for _, name := range []string{f.name, f.companion} {
		path := filepath.Join(folder, name)
		object, err := elf.Open(path) // reads the table of sections, which comes last
		if err == nil {
			_ = object.Close()
		} else if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return fmt.Errorf("%s: file too short, as after a broken download; reinstall it", path)
		}
	}
	return nil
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
