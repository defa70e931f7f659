//go:build cuda

package library

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

var (
	hopper    = GPU{Driver: 13, Major: 9}
	turing    = GPU{Driver: 13, Major: 7, Minor: 5}
	volta     = GPU{Driver: 13, Major: 7}
	oldDriver = GPU{Driver: 12, Major: 9}
)

func put(t *testing.T, path, content string) {
	t.Helper()
	if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o755),
		os.WriteFile(path, []byte(content), 0o755)); err != nil {
		t.Fatal(err)
	}
}

// compile makes a shared library at path that holds a text and needs other libraries.
func compile(t *testing.T, path, text string, needs ...string) string {
	t.Helper()
	put(t, path+".c", fmt.Sprintf("const char text[] = %q;", text))
	flags := []string{"-shared", "-nostdlib", "-Wl,--no-as-needed,-soname," + filepath.Base(path)}
	command := exec.Command(cmp.Or(os.Getenv("CC"), "cc"),
		slices.Concat(flags, needs, []string{path + ".c", "-o", path})...)
	if output, err := command.CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	return path
}

func wantPath(t *testing.T, p product, gpu GPU, want string, places ...string) {
	t.Helper()
	if got, err := p.open(gpu, places); got.Path != want {
		t.Errorf("%+v got %q, %v; want %s", gpu, got.Path, err, want)
	}
}

func wantError(t *testing.T, p product, gpu GPU, places []string, phrases ...string) {
	t.Helper()
	_, err := p.open(gpu, places)
	for _, phrase := range phrases {
		if !strings.Contains(fmt.Sprint(err), phrase) {
			t.Errorf("%+v got %v, which lacks %q", gpu, err, phrase)
		}
	}
}

func TestPlacesOfToolkitsCondaAndPip(t *testing.T) {
	root := filepath.Join(t.TempDir(), "[a]") // no pattern
	for variable, folder := range map[string]string{
		"LD_LIBRARY_PATH": "chosen", "CUDA_HOME": "cuda", "VIRTUAL_ENV": "venv", "HOME": "home",
		"CONDA_PREFIX": "conda", "PYTHONPATH": "target", "PATH": "python/bin",
	} {
		t.Setenv(variable, filepath.Join(root, folder))
	}
	t.Setenv("PYTHONUSERBASE", "")
	want := []string{
		"chosen", "cuda/lib64", "venv/lib/python3.12/site-packages/nvidia/cu13/lib",
		"conda/targets/x86_64-linux/lib", "conda/lib/python3.10/site-packages/nvidia/nccl/lib",
		"target/nvidia/cublas/lib", "python/lib/python3/dist-packages/nvidia/cublas/lib",
		"home/.local/lib/python3.9/site-packages/nvidia/cublas/lib",
	}
	for _, folder := range want {
		put(t, filepath.Join(root, folder, "mark"), "")
	}
	put(t, filepath.Join(root, "python/bin/python3"), "not a program")
	var got []string
	for _, place := range places() {
		if exists(filepath.Join(place, "mark")) {
			got = append(got, strings.TrimPrefix(place, root+"/"))
		}
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestNothingComesFromTheWorkingDirectory(t *testing.T) {
	here := t.TempDir()
	t.Chdir(here)
	for _, folder := range []string{
		"lib", "nvidia/cu13/lib", ".local/lib/python3/dist-packages/nvidia/cu13/lib",
	} {
		put(t, filepath.Join(folder, "mark"), "")
	}
	put(t, "bin/python3", "")
	for _, variable := range []string{"CUDA_HOME", "CONDA_PREFIX", "VIRTUAL_ENV", "HOME"} {
		t.Setenv(variable, "")
	}
	for _, variable := range []string{"LD_LIBRARY_PATH", "PYTHONPATH"} {
		t.Setenv(variable, "/nowhere:")
	}
	t.Setenv("PATH", "bin")
	for _, place := range places() {
		if place != loadersOwn && (!filepath.IsAbs(place) || strings.HasPrefix(place, here)) {
			t.Errorf("%s is searched", place)
		}
	}
	put(t, "libnccl.so.2", "")
	wantError(t, nccl, hopper, []string{loadersOwn}, "./libnccl.so.2: only an empty entry")
}

func TestEachGPUGetsABuildThatItRuns(t *testing.T) {
	newer, older := t.TempDir(), t.TempDir()
	for _, c := range []struct {
		product      product
		for13, for12 string
	}{
		{cuBLAS, compile(t, newer+"/libcublas.so.13", ""), compile(t, older+"/libcublas.so.12", "")},
		{
			nccl,
			compile(t, newer+"/libnccl.so.2", "NCCL version 2.28.9+cuda13.0"),
			compile(t, older+"/libnccl.so.2", "NCCL version 2.28.9+cuda12.9"),
		},
	} {
		wantPath(t, c.product, hopper, c.for13, newer, older)
		wantPath(t, c.product, turing, c.for13, newer, older)
		wantPath(t, c.product, volta, c.for12, newer, older)
		wantPath(t, c.product, oldDriver, c.for12, newer, older)
		wantPath(t, c.product, hopper, c.for12, older, newer)
		wantError(t, c.product, volta, []string{newer}, "pip install "+c.product.wheel12,
			c.for13+": built for CUDA 13, which does not run on compute capability 7.0")
		wantError(t, c.product, oldDriver, []string{newer}, "the driver is for CUDA 12")
	}
}

// The loader answers to the name of a library that is open, which stands in for the system's here.
func TestWhatTheLoaderFindsIsCheckedToo(t *testing.T) {
	p := product{files: []file{{name: "libsystem.so"}}}
	system := compile(t, t.TempDir()+"/libsystem.so", "NCCL version 2.28.9+cuda13.0")
	other := compile(t, t.TempDir()+"/libsystem.so", "NCCL version 2.28.9+cuda12.9")
	wantPath(t, p, hopper, system, filepath.Dir(system))
	wantPath(t, p, hopper, system, loadersOwn)
	wantPath(t, p, volta, other, loadersOwn, filepath.Dir(other))
}

func TestTheCompanionComesFromBesideTheLibrary(t *testing.T) {
	p, folder := product{files: []file{{name: "libmain.so", companion: "libbeside.so"}}}, t.TempDir()
	path := compile(t, folder+"/libmain.so", "", compile(t, folder+"/libbeside.so", ""))
	wantPath(t, p, hopper, path, folder)
}

func TestTheErrorKeepsEachReason(t *testing.T) {
	p := product{name: "It", wheel13: "it", files: []file{{name: "libit.so"}}}
	cut, lonely := t.TempDir(), t.TempDir()
	put(t, cut+"/libit.so", "\x7fELF")
	compile(t, lonely+"/libit.so", "", compile(t, t.TempDir()+"/libelsewhere.so", ""))
	wantError(t, p, hopper, []string{loadersOwn, cut, lonely},
		"It did not load:\n\tlibit.so: cannot open shared object file",
		cut+"/libit.so: file too short",
		lonely+"/libit.so: libelsewhere.so: cannot open shared object file",
		`"pip install it"`)
}

func TestAFileThatLacksItsEndIsPassedOver(t *testing.T) {
	for _, name := range []string{"libcut.so", "libcutLt.so"} {
		p := product{files: []file{{name: "libcut.so", companion: "libcutLt.so"}}}
		broken := t.TempDir()
		compile(t, broken+"/libcut.so", "", compile(t, broken+"/libcutLt.so", ""))
		if err := os.Truncate(filepath.Join(broken, name), 2000); err != nil {
			t.Fatal(err)
		}
		reason := filepath.Join(broken, name) + ": file too short, as after a broken download"
		wantError(t, p, hopper, []string{broken}, reason)
		t.Setenv("LD_LIBRARY_PATH", broken)
		wantError(t, p, hopper, []string{loadersOwn}, reason)
		whole := compile(t, t.TempDir()+"/libcut.so", "")
		wantPath(t, p, hopper, whole, broken, loadersOwn, filepath.Dir(whole))
	}
}

func TestTheErrorNamesACopyForCUDA11(t *testing.T) {
	folder := t.TempDir()
	put(t, folder+"/libcublas.so.11", "")
	wantError(t, cuBLAS, hopper, []string{folder}, folder+"/libcublas.so.11: built for CUDA 11")
}

// No GPU is needed to open the real thing.
func TestOpensTheToolkitsCuBLAS(t *testing.T) {
	folders := ofToolkits(os.Getenv("CUDA_HOME"))
	if len(under(folders, "libcublas.so.1[23]")) == 0 {
		t.Skip("set CUDA_HOME to a toolkit that has cuBLAS")
	}
	if _, err := cuBLAS.open(hopper, folders); err != nil {
		t.Error(err)
	}
}
