#!/usr/bin/env bash
# Runs the tests in bin/cuda-tests on a GPU if there is one, and otherwise on the stand-in driver,
# in both thread orders at once. Run it from the root, with CUDA_HOME set.
set -euo pipefail

run_tests() { bin/cuda-tests/run.sh tests --seconds 3600 --report "bin/cuda-tests-$1.md"; }

if [ -z "${STRUT_STAND_IN:-}" ] && [[ $(nvidia-smi -L 2>/dev/null) == GPU* ]]; then
	echo "Testing on a real GPU: $(nvidia-smi -L | head -1)"
	run_tests gpu
	exit
fi

echo "Testing on the stand-in driver (test/cudasim), not on a GPU"
make -s -j"$(nproc)" -C test/cudasim
export LD_LIBRARY_PATH=$PWD/.cache/cudasim
# The allocator's cache hides overruns, and its absence hides missing waits, so each order has one.
CUDASIM_ORDER=reverse STRUT_CUDA_UNCACHED=1 run_tests reverse >.cache/cudasim/reverse.log 2>&1 &
reverse=$!
status=0
echo "== threads in forward order, cached memory"
CUDASIM_ORDER=forward run_tests forward || status=1
wait $reverse || status=1
echo "== threads in reverse order, exact blocks"
cat .cache/cudasim/reverse.log
exit $status
