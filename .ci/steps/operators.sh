#!/usr/bin/env bash
# Records cases from the samples of PyTorch's own operator tests, and replays them on the CPU and
# on the CUDA stand-in.
source .ci/lib.sh
needs micromamba make g++

# Strut follows a newer PyTorch than the one that timm holds the other steps to.
install_conda operators python=3.13 pytorch-cpu=2.14.1 numpy pip
python=$STRUT_TOOLS/operators/bin/python
"$python" -m pip install --quiet expecttest==0.3.0
"$python" -B test/reference/suite.py --most 20 --require test/reference/required-ops.txt --out "$work"
STRUT_CASES=$work .ci/selected '^TestReference$' go test -count=1 ./test | tail -n 40
STRUT_CASES=$work on_stand_in .ci/selected '^TestReference$' go test -tags cuda -count=1 ./test | tail -n 40
