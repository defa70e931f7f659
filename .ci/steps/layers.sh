#!/usr/bin/env bash
# Compares the layers that have no reference case with PyTorch's, and trains the MNIST example.
source .ci/lib.sh
needs shared/data/mnist tools

.ci/selected Python go test -count=1 ./nnlayers
.ci/selected HeldOutDigits go test -count=1 ./examples/mnist
