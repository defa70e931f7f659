package replay

import (
	"bytes"
	"compress/gzip"
	"errors"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/strut/strut/tensor"
)

func read(t *testing.T, text string) ([]Case, error) {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	if _, err := w.Write([]byte(text)); errors.Join(err, w.Close()) != nil {
		t.Fatal("cannot compress", text)
	}
	return Read(fstest.MapFS{"cases": {Data: file.Bytes()}}, "cases")
}

func TestAFileWithoutCasesIsAnError(t *testing.T) {
	for _, text := range []string{"", "\n", `{"name":"cut short","steps":[`} {
		if _, err := read(t, text); err == nil {
			t.Errorf("%q was read", text)
		}
	}
}

func TestEveryKindOfDifferenceFails(t *testing.T) {
	const leaf = `{"op":"tensor","dtype":"float32","shape":[2],"data":[1,"inf"],"out":["$0"]},`
	const check = `{"op":"check","input":"$0","rtol":0.1,"atol":0,`
	for step, want := range map[string]string{
		check + `"dtype":"float32","shape":[2],"data":[1.05,"inf"]}`:                   "",
		check + `"dtype":"float32","shape":[2],"data":[1.2,"inf"]}`:                    "element 0",
		check + `"dtype":"float32","shape":[2],"data":["inf","inf"]}`:                  "element 0",
		check + `"dtype":"float32","shape":[2],"data":[1,"nan"]}`:                      "element 1",
		check + `"dtype":"float64","shape":[2],"data":[1,"inf"]}`:                      "want float64[2]",
		check + `"dtype":"float32","shape":[1,2],"data":[1,"inf"]}`:                    "want float32[1 2]",
		check + `"dtype":"float32","shape":[2],"data":[1,"inf"],"requires_grad":true}`: "RequiresGrad",

		`{"op":"sum","args":{"input":"$0","dim":[3]},"refuses":"why"}`:               "",
		`{"op":"sum","args":{"input":"$0","dim":[0]},"refuses":"why"}`:               "was accepted",
		`{"op":"sum","args":{"input":"$0","dim":[3]},"may_refuse":"why"}`:            "out of range",
		`{"op":"sum","args":{"input":"$9"},"refuses":"why"}`:                         "$9 names no",
		`{"op":"roll","args":{"input":"$0","shifts":[],"dims":[0]},"refuses":"why"}`: "not one of Strut's errors",
		`{"op":"no_such_op","args":{"input":"$0"},"refuses":"why"}`:                  "unknown op",
		`{"op":"sum","args":{"input":"$0","dtype":"float64"},"out":["$1"]}`:          "ignores [dtype]",
		`{"op":"chunk","args":{"input":"$0","dim":0,"chunks":2},"out":["$1"]}`:       "gave 2 results",
	} {
		cases, err := read(t, `{"name":"case","steps":[`+leaf+step+`]}`)
		if err != nil {
			t.Fatal(err)
		}
		_, err = cases[0].Run(tensor.CPU)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want %q", step, err, want)
		}
	}
}
