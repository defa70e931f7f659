// Package tensorcmp compares tensors in tests, alone or inside any value that
// github.com/google/go-cmp can walk, such as a state dict. To compare two models,
// take a state.Snapshot of each.
//
//	if diff := tensorcmp.Diff(want, got, tensorcmp.Close()); diff != "" {
//		t.Error(diff)
//	}
//
// Tensors match if their dtypes and shapes are equal and their elements agree.
// Strides, devices and histories do not count. NaN matches NaN, an infinity only
// itself, and integers and bools must be equal whatever the tolerance. Complex
// numbers are compared part by part.
//
// The options also work with cmp.Equal and cmp.Diff. Give one per comparison, or
// keep several apart with cmp.FilterPath.
package tensorcmp
