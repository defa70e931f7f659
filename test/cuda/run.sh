#!/usr/bin/env bash
# Runs the test binaries beside this file on the CUDA driver that the loader finds.
# Arguments are a command to run each under, such as compute-sanitizer. STRUT_CASES
# names another folder of reference cases.
set -euo pipefail

here=$(cd "$(dirname "$0")" && pwd)
status=0
echo "-- the reference cases${STRUT_CASES:+ of $STRUT_CASES}"
STRUT_DEVICE=cuda "$@" "$here/reference.test" -test.run '^TestReference$' -test.v |
	awk '/^=== /{next} /--- PASS: TestReference\//{passed++; next} {print} END{print passed+0, "cases pass"; exit !passed}' || status=1
echo "-- each kernel against the CPU's"
"$@" "$here/kernels.test" || status=1
echo "-- models, memory and devices"
STRUT_COMMAND=$here/strut "$@" "$here/models.test" || status=1
exit $status
