//go:build cuda

package library

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// loadersOwn stands among the places for the dynamic loader's own search.
const loadersOwn = ""

// places lists the folders that may hold a library, first those that the user chose.
func places() (folders []string) {
	conda := os.Getenv("CONDA_PREFIX")
	user := cmp.Or(os.Getenv("PYTHONUSERBASE"), filepath.Join(os.Getenv("HOME"), ".local"))
	all := slices.Concat(
		loadersFolders(),
		[]string{loadersOwn},
		ofToolkits(os.Getenv("CUDA_HOME"), os.Getenv("CUDA_PATH")),
		ofPythons(os.Getenv("VIRTUAL_ENV")),
		ofToolkits(conda),
		ofPythons(conda),
		ofToolkits("/usr/local/cuda"),
		ofToolkits(under([]string{"/usr/local"}, "cuda-*")...),
		ofWheels(listed("PYTHONPATH")...),
		ofPythons(pythonsOnPath()...),
		ofToolkits(pythonsOnPath()...), // an environment of conda that is not activated
		ofPythons(user, "/usr/local", "/usr"),
	)
	for _, folder := range all {
		if !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	return folders
}

func loadersFolders() (folders []string) {
	for _, folder := range listed("LD_LIBRARY_PATH") {
		if absolute, err := filepath.Abs(folder); err == nil && folder != "" {
			folders = append(folders, absolute)
		}
	}
	return folders
}

func ofToolkits(homes ...string) []string { return under(homes, "lib64", "lib", "targets/*/lib") }

func ofPythons(prefixes ...string) []string {
	return ofWheels(under(prefixes, "lib*/python3*/*-packages")...)
}

// CUDA 13's wheels share nvidia/cu13/lib. Those of CUDA 12, and NCCL's, have a folder each.
func ofWheels(sites ...string) []string {
	return under(sites, "nvidia/cu13/lib", "nvidia/cublas/lib", "nvidia/nccl/lib")
}

// pythonsOnPath returns the prefixes of the interpreters that a shell would run. That of a virtual
// environment is a link, and may see the packages at both ends.
func pythonsOnPath() (prefixes []string) {
	for _, name := range []string{"python3", "python"} {
		program, err := exec.LookPath(name)
		if err != nil {
			continue
		}
		target, _ := filepath.EvalSymlinks(program)
		for _, path := range []string{program, target} {
			prefixes = append(prefixes, filepath.Dir(filepath.Dir(path)))
		}
	}
	return prefixes
}

// under returns what matches the patterns below each root. It passes over a root that is not
// absolute, so that an unset variable never stands for the working directory.
func under(roots []string, patterns ...string) (paths []string) {
	for _, root := range roots {
		if !filepath.IsAbs(root) {
			continue
		}
		for _, pattern := range patterns {
			matches, _ := fs.Glob(os.DirFS(root), pattern)
			for _, match := range matches {
				paths = append(paths, filepath.Join(root, match))
			}
		}
	}
	return paths
}

func listed(variable string) []string { return filepath.SplitList(os.Getenv(variable)) }
