#!/usr/bin/env bash
# Runs BenchmarkLaunches for the workloads that the arguments name, or else for all. Run it from
# the root, under with-cuda.sh.
set -euo pipefail

make -s -j"$(nproc)" -C test/cudasim
names=$(IFS='|' && echo "${*:-.*}")
CUDASIM_IDLE=1 LD_LIBRARY_PATH=$PWD/.cache/cudasim \
	go test -tags cuda ./test/bench -run '^$' -bench "Launches/^($names)\$" -benchtime "${STEPS:-100}x"
