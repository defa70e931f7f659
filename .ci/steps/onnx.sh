#!/usr/bin/env bash
# Runs ONNX's node tests, and compares random nodes and real models with ONNX Runtime.
source .ci/lib.sh
needs tools hub micromamba make g++

go test -c -o "$work/onnx.test" ./test

# ONNX's own tests. Those that draw random numbers expect NumPy's, and some are refused at load.
"$STRUT_PYTHON" test/peers/onnx_suite.py "$work/suite"
if ! STRUT_ONNX_CASES=$work/suite "$work/onnx.test" -test.v -test.run '^TestONNX$' \
	-test.skip 'TestONNX/^test_(bernoulli.*|training_dropout(_default)?(_mask)?)$' >"$work/log"; then
	grep -E -e '--- FAIL|^panic' "$work/log"
	exit 1
fi
passed=$(sed -n 's/.* \([0-9]*\) of [0-9]* cases pass.*/\1/p' "$work/log")
stated=$(sed -n 's/^Strut passes \([0-9]*\),\([0-9]*\) .*/\1\2/p' docs/onnx-ops.md)
echo "$passed node tests pass, and docs/onnx-ops.md says $stated"
((passed >= ${stated:?}))

# agree FOLDER TOLERANCE fails if a case is refused, too.
agree() {
	STRUT_ONNX_CASES=$1 STRUT_ONNX_ATOL=$2 .ci/selected '^TestONNX$' "$work/onnx.test"
}

"$STRUT_PYTHON" test/peers/onnx_nodes.py "$work/peer"
"$STRUT_PYTHON" test/peers/onnx_models.py "$work/peer" minilm minilm_fused silero_16k silero_8k
agree "$work/peer" 1e-4
on_stand_in go test -tags cuda -c -o "$work/cuda.test" ./test
STRUT_ONNX_CASES=$work/peer STRUT_ONNX_ATOL=1e-4 on_stand_in .ci/selected '^TestONNX$' "$work/cuda.test"

# One value that rounds the other way changes all later layers. ONNX Runtime's results with and
# without its optimizations are 0.18 apart, among values of up to 6.
"$STRUT_PYTHON" test/peers/onnx_models.py "$work/int8" minilm_int8
agree "$work/int8" 0.3
