package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const modulePath = "github.com/strut/strut"

// layers lists the folders from the bottom up. A package imports only from its own and those before it.
var layers = []string{
	"kernels", "kernels_cuda", "tensor", "grad", "reflectreg", "module", "grad/optim", "grad/dist", "state", "nnlayers",
	"cmd", "examples", "test",
}

// layerOf returns the position of the most specific folder that holds pkg, or -1.
func layerOf(pkg string) (layer int) {
	layer = -1
	for i, folder := range layers {
		if strings.HasPrefix(pkg+"/", modulePath+"/"+folder+"/") {
			layer = i
		}
	}
	return layer
}

func goCommand(t *testing.T, folder string, args ...string) string {
	t.Helper()
	command := exec.Command("go", args...)
	command.Dir = folder
	var problems strings.Builder
	command.Stderr = &problems
	out, err := command.Output()
	if err != nil {
		t.Fatalf("go %s: %v\n%s%s", strings.Join(args, " "), err, out, &problems)
	}
	return string(out)
}

func TestPackagesImportOnlyThoseBelow(t *testing.T) {
	for line := range strings.Lines(goCommand(t, "..", "list", "-f", `{{.ImportPath}}|{{join .Imports " "}}|{{join .Deps " "}}`, "./...")) {
		fields := strings.Split(line, "|")
		pkg, imports, dependencies := fields[0], strings.Fields(fields[1]), strings.Fields(fields[2])
		if strings.HasPrefix(pkg, modulePath+"/internal/") {
			continue // what these import counts against their importers
		}
		if layerOf(pkg) < 0 {
			t.Errorf("%s is outside the layout", pkg)
		}
		for _, dependency := range dependencies {
			if layerOf(dependency) > layerOf(pkg) {
				t.Errorf("%s depends on %s, which is above it", pkg, dependency)
			}
			isCore := slices.Contains([]string{"tensor", "grad", "module"}, strings.TrimPrefix(pkg, modulePath+"/"))
			if isCore && strings.HasPrefix(dependency, "github.com/") && !strings.HasPrefix(dependency, modulePath) {
				t.Errorf("%s depends on %s", pkg, dependency)
			}
		}
		for _, imported := range imports {
			if layerOf(pkg) == slices.Index(layers, "nnlayers") && strings.HasPrefix(imported, modulePath+"/internal/") {
				t.Errorf("%s imports %s, which a user's layer could not", pkg, imported)
			}
		}
	}
}

// go-cmp is made for tests, and panics where a program needs an answer.
func TestOnlyTensorcmpDependsOnGoCmp(t *testing.T) {
	listing := goCommand(t, "..", "list", "-f", `{{.ImportPath}} {{join .Deps " "}}`, "./...")
	for line := range strings.Lines(listing) {
		pkg, dependencies, _ := strings.Cut(line, " ")
		if pkg != modulePath+"/tensor/tensorcmp" && strings.Contains(dependencies, "github.com/google/go-cmp/") {
			t.Errorf("%s depends on go-cmp", pkg)
		}
	}
}

// zooDependencies returns all that each package of the zoo imports without cgo, by its folder.
func zooDependencies(t *testing.T) map[string]string {
	t.Setenv("CGO_ENABLED", "0")
	const format = `{{.ImportPath}}|{{join .Deps " "}}`
	byFolder := map[string]string{}
	for line := range strings.Lines(goCommand(t, "..", "list", "-f", format, "./nnlayers/zoo/...")) {
		pkg, dependencies, _ := strings.Cut(line, "|")
		byFolder[strings.TrimPrefix(pkg, modulePath+"/nnlayers/zoo/")] = dependencies
	}
	return byFolder
}

// purego would make a program need the system's dynamic loader, even without cgo.
func TestTheZooBuildsToStaticBinaries(t *testing.T) {
	for folder, dependencies := range zooDependencies(t) {
		if folder != "lm" && strings.Contains(dependencies, "purego") { // lm trains over MPI
			t.Errorf("%s depends on purego", folder)
		}
	}
}

func TestModelsImportNoDownloadsOrTokenizers(t *testing.T) {
	notModels := []string{"finetune", "chat", "pretrained", "tasks", "tokenizer"}
	for folder, dependencies := range zooDependencies(t) {
		top, _, _ := strings.Cut(folder, "/")
		isModel := !slices.Contains(notModels, top) && folder != "internal/zootest"
		for _, heavy := range []string{"net/http", "tokenizer", "progressbar"} {
			if isModel && strings.Contains(dependencies, heavy) {
				t.Errorf("%s depends on %s", folder, heavy)
			}
		}
	}
}
