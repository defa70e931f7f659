#!/usr/bin/env bash
# The tests again, under the race detector.
source .ci/lib.sh
needs gcc

# Real models and data would take hours under the race detector.
unset "${!STRUT_@}"
go test -race -count=1 -timeout 20m ./...
# It does not see inside assembly, so the kernels and a served model run again on the plain Go twins.
STRUT_SIMD=go go test -race -count=1 ./kernels/...
STRUT_SIMD=go .ci/selected Goroutines go test -race -count=1 ./test
