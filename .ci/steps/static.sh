#!/usr/bin/env bash
# A program that loads pretrained models, built without cgo, needs no C library at run time.
source .ci/lib.sh
needs ldd

cat >"$work/main.go" <<EOF
package main

import _ "$(go list -m)/nnlayers/zoo/pretrained"

func main() {}
EOF
CGO_ENABLED=0 go build -o "$work/program" "$work/main.go"
"$work/program"
libraries=$(LC_ALL=C ldd "$work/program" 2>&1) || true # it fails on a static program
echo "$libraries"
[[ $libraries == *"not a dynamic executable"* ]]
