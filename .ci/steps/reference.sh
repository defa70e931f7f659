#!/usr/bin/env bash
# Replays every reference case on each SIMD path of this processor and on plain Go.
set -euo pipefail

STRUT_CASES=$(realpath "$STRUT_SHARED/reference/cases")
export STRUT_CASES
recorded=$(gzip -dc "$STRUT_CASES"/*.jsonl.gz | grep -c .)

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go test -c -o "$work/reference.test" ./test
paths=$(go test -count=1 -v -run TestPathFollowsEnvironment ./kernels/internal/simd | sed -n 's/.*available: \[\(.*\)\]/\1/p')

for path in ${paths:?no SIMD path was listed}; do
	if ! STRUT_SIMD=$path "$work/reference.test" -test.run '^TestReference$' -test.v >"$work/log" 2>&1; then
		grep -v -e '^=== RUN' -e '--- PASS' "$work/log"
		echo "$path: reference cases failed"
		exit 1
	fi
	passed=$(grep -c -e '--- PASS: TestReference/' "$work/log")
	echo "$path: $passed of $recorded reference cases pass"
	[ "$passed" -eq "$recorded" ]
done
