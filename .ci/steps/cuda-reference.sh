#!/usr/bin/env bash
# Replays every reference case on the CUDA back end, on the stand-in driver and in both thread orders.
source .ci/lib.sh
needs shared/reference/cases micromamba make g++

CUDA_HOME=$(kernels_cuda/toolchain/install.sh toolkit)
export CUDA_HOME
kernels_cuda/toolchain/with-cuda.sh go test -tags cuda -c -o "$work/reference.test" ./test
make -s -j"$(nproc)" -C test/cudasim

for setting in "CUDASIM_ORDER=forward" "CUDASIM_ORDER=reverse STRUT_CUDA_UNCACHED=1"; do
	# shellcheck disable=SC2086 # a setting is several words
	replay_cases "$setting" env $setting STRUT_DEVICE=cuda LD_LIBRARY_PATH="$PWD/.cache/cudasim" \
		"$work/reference.test"
done
