package grad

import (
	"bytes"
	"fmt"
	"io"
	"iter"
	"strconv"
	"strings"

	"github.com/strut/strut/internal/core"
	"github.com/strut/strut/internal/inner"
	"github.com/strut/strut/tensor"
)

// WriteGraph writes the recorded ops that output depends on as Graphviz text, with
// the dtype and shape of each result. Parameters, such as module.Parameters(m) or
// nil, label their leaves with their keys.
func WriteGraph(w io.Writer, output *tensor.Tensor, parameters iter.Seq2[string, *Parameter]) error {
	if culprit, err := checkRoots([]*tensor.Tensor{output}, []*tensor.Tensor{output}); err != nil {
		return core.NewError("WriteGraph", err, inner.Of(culprit))
	}
	keys := map[*core.Leaf]string{}
	if parameters != nil {
		for key, p := range parameters {
			keys[p.core().Leaf()] = key
		}
	}
	order, position := core.PostOrder(inner.Of(output).History())
	text := bytes.NewBufferString("digraph {\n\tnode [shape=box]\n")
	for i, n := range order {
		name, style := n.Op, ""
		if n.Leaf != nil {
			style = ", style=filled"
			if key, known := keys[n.Leaf]; known {
				name = key
			}
		}
		fmt.Fprintf(text, `	%d [label="%s`, i, graphvizText(name))
		for o := range n.Outputs {
			fmt.Fprintf(text, `\n%v%v`, n.Outputs[o].DType, n.Outputs[o].Layout.Shape)
		}
		fmt.Fprintf(text, "\"%s]\n", style)
		for _, input := range n.Inputs {
			if input.From != nil {
				fmt.Fprintf(text, "\t%d -> %d\n", position[input.From.Node], i)
			}
		}
	}
	text.WriteString("}\n")
	_, err := text.WriteTo(w)
	return err
}

// graphvizText keeps a user's name from being read as an escape or an entity.
func graphvizText(name string) string {
	visible := strconv.QuoteToGraphic(name)
	return strings.NewReplacer(`\"`, `\"`, `\\`, `\\`, `\`, `\\`, "&", "&amp;").Replace(visible[1 : len(visible)-1])
}
