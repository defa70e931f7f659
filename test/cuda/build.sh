#!/usr/bin/env bash
# Fills bin/cuda-tests with the CUDA tests, the command, the benchmarks, their peers and run.sh.
# The folder needs no Go and no sources. Run this from the root, under with-cuda.sh.
set -euo pipefail

out=bin/cuda-tests
flags=(-tags cuda -ldflags='-s -w') # a panic still prints its stack
mkdir -p $out/peers
go test "${flags[@]}" -c -o $out/kernels.test ./kernels_cuda
go test "${flags[@]}" -c -o $out/models.test ./test/cuda
go test "${flags[@]}" -c -o $out/reference.test ./test
go build "${flags[@]}" -o $out/ ./cmd/strut ./test/bench
cp test/cuda/run.sh test/cuda/report.sh $out
cp test/peers/bench.py test/peers/awd_lstm.py $out/peers
