#!/usr/bin/env bash
# Replays every reference case on each SIMD path of this processor and on plain Go.
source .ci/lib.sh
needs shared/reference/cases

go test -c -o "$work/reference.test" ./test
paths=$(simd_paths)
for path in $paths; do
	replay_cases "$path" env STRUT_SIMD="$path" "$work/reference.test"
done
