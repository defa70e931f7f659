package onnx_test

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state/onnx/internal/ops"
)

// opsTable has a row for each domain and first opset.
func opsTable() string {
	rows := map[[2]string][]string{}
	for _, name := range slices.Sorted(maps.Keys(ops.Table)) {
		row := [2]string{"ONNX", fmt.Sprintf("%2d", max(9, ops.Table[name].Since))}
		if dot := strings.LastIndex(name, "."); dot >= 0 {
			row, name = [2]string{name[:dot], " 1"}, name[dot+1:]
		}
		rows[row] = append(rows[row], name)
	}
	table := "| Domain | From opset | Ops |\n|---|---|---|\n"
	inOrder := func(a, b [2]string) int { return slices.Compare(a[:], b[:]) }
	for _, row := range slices.SortedFunc(maps.Keys(rows), inOrder) {
		table += fmt.Sprintf("| %s | %s | %s |\n", row[0], row[1], strings.Join(rows[row], ", "))
	}
	return table
}

func TestManualListsEveryOp(t *testing.T) {
	manual := string(expect.Must(os.ReadFile("../../docs/onnx-ops.md")))
	if table := opsTable(); !strings.Contains(manual, "\n"+table+"\n") {
		t.Errorf("docs/onnx-ops.md must have this table:\n%s", table)
	}
}
