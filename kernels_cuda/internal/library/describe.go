//go:build cuda

package library

import (
	"fmt"
	"path/filepath"
	"runtime"

	"github.com/ebitengine/purego"
)

// Driver returns the path of the driver's library, which only the loader looks for.
func Driver() (string, error) {
	const name = "libcuda.so.1"
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	handle, err := purego.Dlopen(name, purego.RTLD_NOW)
	if err != nil {
		return "", err
	}
	return filepath.Join(folderOf(handle), name), nil
}

// String gives the path, and the version if the library tells it.
func (l Library) String() string {
	if l.Handle == 0 {
		return ""
	}
	var major, minor, patch int32
	if symbol, err := purego.Dlsym(l.Handle, "cublasGetProperty"); err == nil {
		var get func(property int32, value *int32) int32
		purego.RegisterFunc(&get, symbol)
		for property, value := range []*int32{&major, &minor, &patch} { // as in libraryPropertyType
			get(int32(property), value)
		}
	} else if symbol, err := purego.Dlsym(l.Handle, "ncclGetVersion"); err == nil {
		var get func(code *int32) int32
		var code int32
		purego.RegisterFunc(&get, symbol)
		get(&code)
		major, minor, patch = code/10000, code/100%100, code%100
	}
	if major == 0 {
		return l.Path
	}
	return fmt.Sprintf("%s, version %d.%d.%d", l.Path, major, minor, patch)
}
