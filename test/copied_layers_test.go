package test

import (
	"strings"
	"testing"
)

// The copies differ from their originals in the package clause alone. Each has a package to
// itself, so that it cannot lean on another.
func TestLayerFilesWorkInAnotherModule(t *testing.T) {
	files := map[string]string{"main.go": readFile(t, "testdata/copiedlayers/main.go.txt")}
	for _, name := range []string{"linear", "layernorm", "conv", "embedding"} {
		source := readFile(t, "../nnlayers/"+name+".go")
		files[name+"/copy.go"] = strings.Replace(source, "package nnlayers", "package "+name, 1)
	}
	const want = "true\ntrue\ntrue\ntrue\n" +
		"strut: NewConv2d: the option Groups is another package's; " +
		"use the one declared beside this layer\n"
	if got := goCommand(t, userModule(t, files), "run", "."); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
