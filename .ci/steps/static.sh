#!/usr/bin/env bash
# A program that runs pretrained models, built without cgo, needs no C library at run time.
source .ci/lib.sh
needs ldd

CGO_ENABLED=0 go build -o "$work/search" ./examples/search
usage=$("$work/search" 2>&1) || true # it fails without arguments
[[ $usage == *"usage: search"* ]]
libraries=$(LC_ALL=C ldd "$work/search" 2>&1) || true # it fails on a static program
echo "$libraries"
[[ $libraries == *"not a dynamic executable"* ]]
