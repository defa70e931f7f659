#!/usr/bin/env bash
# Exchanges files with PyTorch, safetensors and NumPy in both directions, checks the public checkpoints, fine-tunes
# ONNX models beside PyTorch, and fuzzes each parser briefly.
source .ci/lib.sh
needs shared/checkpoints/expected.json tools

STRUT_LARGE=1 .ci/selected 'Python|PublicCheckpoints|Over4GiB' go test -count=1 ./state
.ci/selected ONNXTuningWithPython go test -count=1 ./test
fuzz ./state
fuzz ./state/onnx
