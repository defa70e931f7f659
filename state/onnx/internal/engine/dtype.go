package engine

import (
	"github.com/strut/strut/state/internal/onnxpb"
	"github.com/strut/strut/tensor"
)

// InputIs reports whether the file says that an input has dtype: it is stored, declared or cast so.
func (n *Node) InputIs(i int, dtype tensor.DType) bool {
	if !n.HasInput(i) {
		return false
	}
	var stated onnxpb.DType
	switch v := n.source.Inputs[i]; {
	case v.Stored != nil:
		return v.Stored.DType() == dtype
	case v.Declared != nil && v.Declared.Tensor != nil:
		stated = v.Declared.Tensor.DType
	case v.Producer != nil && v.Producer.Op == "Cast":
		stated = onnxpb.DType((&Node{source: v.Producer}).Int("to", 0))
	}
	known, err := stated.Strut()
	return err == nil && known == dtype
}
