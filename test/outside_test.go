package test

import (
	"errors"
	"fmt"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/tools/go/ast/astutil"
)

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// userModule returns the folder of a module that has files and depends on this checkout.
func userModule(t *testing.T, files map[string]string) string {
	root, err := filepath.Abs("..")
	if err != nil {
		t.Fatal(err)
	}
	folder := t.TempDir()
	files["go.sum"] = readFile(t, "../go.sum")
	files["go.mod"] = strings.Replace(readFile(t, "../go.mod"), modulePath, "example.com/user", 1) +
		"require " + modulePath + " v0.0.0\nreplace " + modulePath + " => " + strconv.Quote(root) + "\n"
	for name, text := range files {
		path := filepath.Join(folder, name)
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	return folder
}

func TestDesignExampleRunsFromAnotherModule(t *testing.T) {
	folder := userModule(t, map[string]string{"main.go": readFile(t, "testdata/design/main.go")})
	if got, want := goCommand(t, folder, "run", "."), "hidden.weight [8 4]\nhidden.bias [8]\ngain [8]\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

var (
	goBlock        = regexp.MustCompile("(?ms)^```go\n(.*?)^```$")
	embedDirective = regexp.MustCompile("(?m)^//go:embed (.+)$")
)

// A block is a whole file, or declarations that share a package with the others on its page.
func TestCodeInTheDocsCompiles(t *testing.T) {
	pages, _ := filepath.Glob("../docs/*.md")
	internals, _ := filepath.Glob("../docs/internals/*.md")
	var known []string
	for line := range strings.Lines(goCommand(t, "..", "list", "-f", "{{if ne .Name `main`}}{{.ImportPath}}{{end}}", "./...")) {
		if !strings.Contains(line, "/internal") && !strings.Contains(line, "/test") {
			known = append(known, strings.TrimSpace(line))
		}
	}
	known = append(known, strings.Fields(`bytes context embed errors fmt io io/fs iter log math net/http os slices strings sync testing time
		encoding/json github.com/google/go-cmp/cmp gonum.org/v1/gonum/mat`)...)

	files := map[string]string{}
	for _, page := range slices.Concat(pages, internals, []string{"../README.md"}) {
		name := strings.TrimSuffix(strings.TrimPrefix(filepath.ToSlash(page), "../"), ".md")
		name = strings.ReplaceAll(name, "/", "-")
		for i, block := range goBlock.FindAllStringSubmatch(readFile(t, page), -1) {
			if code := block[1]; strings.HasPrefix(code, "package ") {
				files[fmt.Sprintf("%s-%d/block.go", name, i)] = code
			} else {
				files[fmt.Sprintf("%s/block%d.go", name, i)] = withImports(t, page, code, known)
			}
			if embedded := embedDirective.FindStringSubmatch(block[1]); embedded != nil {
				files[name+"/"+embedded[1]] = ""
			}
		}
	}
	if len(files) == 0 {
		t.Fatal("found no code")
	}
	goCommand(t, userModule(t, files), "vet", "./...")
}

// withImports makes a file of declarations, with those of the known imports that they use.
func withImports(t *testing.T, page, code string, known []string) string {
	positions := token.NewFileSet()
	file, err := parser.ParseFile(positions, page, "package page\n"+code, 0)
	if err != nil {
		t.Fatal(err)
	}
	header := "package page\n"
	for _, path := range known {
		if astutil.AddImport(positions, file, path); astutil.UsesImport(file, path) {
			header += fmt.Sprintf("import %q\n", path)
		}
	}
	return header + code
}
