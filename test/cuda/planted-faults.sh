#!/usr/bin/env bash
# Shows that the stand-in sees what it is there for: each fault is planted in a copy of
# the real source, and a test that passes otherwise must fail. Run it from the root,
# under with-cuda.sh, after "make test-cuda".
set -euo pipefail

stand_in=$PWD/.cache/cudasim
work=$(mktemp -d)
trap 'rm -r "$work"' EXIT

# plant FILE EDIT copies the back end's sources and applies a sed command to one.
plant() {
	rm -rf "${work:?}"/*
	cp -r kernels_cuda "$work"
	sed -i "$2" "$work/kernels_cuda/$1"
	if cmp -s "kernels_cuda/$1" "$work/kernels_cuda/$1"; then
		echo "the edit $2 no longer changes $1" >&2
		exit 1
	fi
}

# rebuild MODULE compiles a planted .cu file, to be found before the sound one.
rebuild() {
	make -s -C test/cudasim OUT="$work" SOURCE="$work/kernels_cuda/src" "$work/$1.cu.so"
}

# must_fail FAULT SYMPTOM COMMAND... wants the symptom in at least one of test.sh's two runs.
must_fail() {
	local fault=$1 symptom=$2 order
	local -A uncached=([forward]=0 [reverse]=1)
	shift 2
	for order in reverse forward; do
		if ! CUDASIM_ORDER=$order STRUT_CUDA_UNCACHED=${uncached[$order]} LD_LIBRARY_PATH=$work:$stand_in "$@" >"$work/log" 2>&1 &&
			grep -Eq "$symptom" "$work/log"; then
			echo "caught $fault ($order order): $(grep -Em1 "$symptom" "$work/log" | sed 's/^ *//')"
			return
		fi
	done
	cat "$work/log"
	echo "MISSED $fault" >&2
	exit 1
}

# overlaid FILE TEST runs a test with the planted copy of a Go file.
overlaid() {
	echo "{\"Replace\": {\"kernels_cuda/$1\": \"$work/kernels_cuda/$1\"}}" >"$work/overlay.json"
	go test -tags cuda -count=1 -overlay "$work/overlay.json" -run "$2" ./kernels_cuda
}

tests=bin/cuda-tests/kernels.test
doctor=(bin/cuda-tests/strut doctor --device cuda)
wrong_value='and the CPU'

plant src/elementwise.cu 's/if (i < args.count)/if (i <= args.count)/'
rebuild elementwise
must_fail "an overrun" 'cudasim: .*(illegal address|outside its block)' $tests -test.run TestFillIotaAndWhere
must_fail "an overrun, by the doctor, who goes on" '^sorting +ok' "${doctor[@]}" copies sorting

plant src/team.cuh '/every warp has written/d'
rebuild reduce
must_fail "a missing barrier" "$wrong_value" $tests -test.run TestReduce
must_fail "a missing barrier, by the doctor" '^reductions +DIFFERS' "${doctor[@]}" reductions

plant src/attention/squares.cuh '/^ *wait_for_copies();/d'
rebuild attention_float16
must_fail "a missing wait for a copy" "$wrong_value" $tests -test.run TestAttentionOnTensorCores

plant attention_staging.go 's/room.Numel > v.Numel/false/'
must_fail "a read of unwritten memory" "$wrong_value" overlaid attention_staging.go TestAttentionOfOperands

plant transfer.go '/d.check(d.stream.Synchronize())/d'
must_fail "a missing stream wait" "$wrong_value" overlaid transfer.go TestCopy

plant transfer.go '/oldest.copied.Synchronize()/d'
must_fail "a missing event wait" 'changed on its way' overlaid transfer.go TestUploadsOutliveTheirSource

plant device.go 's/cu.SetCurrentContext(d.context)/error(nil)/'
must_fail "a missing context" 'needs current' overlaid device.go TestCopy
