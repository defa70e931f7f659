#!/usr/bin/env bash
# Runs every op, layer, architecture and task on the CUDA stand-in, beside the CPU or its recording.
source .ci/lib.sh
needs micromamba make g++

mapfile -t architectures < <(grep -rl --include='*_test.go' zootest.Suite ./nnlayers/zoo | xargs dirname | sort -u)
on_stand_in .ci/selected 'EveryOpOnADevice|WaitsOnADevice|EveryKindOnADevice|ParametrizationsOnADevice|EachTaskOnADevice|TestTinyModels' \
	go test -tags cuda -count=1 ./tensor ./nnlayers ./nnlayers/zoo/{finetune,tasks} "${architectures[@]}" | grep -v 'the largest difference'
