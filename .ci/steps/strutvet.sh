#!/usr/bin/env bash
# Runs strutvet on this repository, and checks that it can fail, alone and under go vet.
source .ci/lib.sh

strutvet="$work/strutvet"
go build -o "$strutvet" ./cmd/strutvet

go vet -vettool="$strutvet" ./...
"$strutvet" ./internal/vet/testdata/correct

must_find() {
	if report=$("$@" ./internal/vet/testdata/faulty 2>&1) || [[ $report != *"without module.Register"* ]]; then
		echo "$* did not fail with the planted faults: $report" >&2
		exit 1
	fi
}
must_find "$strutvet"
must_find go vet -vettool="$strutvet"
