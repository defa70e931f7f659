// Package reflectreg finds the parameters, buffers and children of a model. It
// is the only reflection over models in Strut, and it knows no arithmetic.
// Programs use it through package module.
//
// A [Walker] turns the fields and nn tags of each type into a plan, once. A
// plan and a value give a [Tree]: what the model holds at that moment, in a
// fixed order, with every fault found on the way. Nothing about values is
// remembered between walks, so there is no registry to go stale.
//
// A walk reads unexported fields, uses no recursion, and takes time linear in
// what it visits. [Walker.Find] visits only one path. The rules are in
// docs/modules.md.
//
// To read the code, begin with node.go and tree.go for what a walk gives, then
// plan.go for what it knows of a type, then walk.go.
package reflectreg
