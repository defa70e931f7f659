#!/usr/bin/env bash
# Has onnx.checker and ONNX Runtime try exports of users' models, and of a tiny one of each family.
source .ci/lib.sh
needs tools

.ci/selected ONNXRuntimeRunsExports go test -count=1 ./test
