#!/usr/bin/env bash
# Checks and times Strut on this machine's GPU, and writes one report in Markdown.
#
#   run.sh [--seconds N] [--report FILE] [doctor] [tests] [benchmarks] [sanitizer]
#
# By default it runs all four parts within ten minutes, and writes ./report.md. The report before
# becomes report.md.old. It exits with 1 if a step fails, or if the doctor or a test does not finish.
# PYTHON names an interpreter that has PyTorch, and STRUT_CASES another folder of reference cases.
[ -n "${BASH_VERSION:-}" ] || exec bash "$0" "$@" # started as "sh run.sh"
set -uo pipefail

here=$(dirname "$(readlink -f "$0")")
# shellcheck source=test/cuda/report.sh
source "$here/report.sh"

# The parts in their order, and each one's share of the time. What one leaves goes to the next.
parts=(doctor tests benchmarks sanitizer)
declare -A shares=([doctor]=15 [tests]=25 [benchmarks]=40 [sanitizer]=20)
workloads=(gpt-train-bf16 gpt-train resnet18-train awd-lstm-train gpt2-decode resnet18-infer
	encoder-infer mlp-train matmul tiny-ops)

doctor() {
	step "Doctor, on the CPU" 50 "$here/strut" doctor
	need_finished
	quote_log
	step "Doctor, on the GPU" 100 "$here/strut" doctor --device cuda
	need_finished
	quote_log
	if grep -qs 'nothing was checked' "$log"; then
		obstacle="the GPU did not open"
	fi
}

tests() {
	STRUT_DEVICE=cuda go_tests "Reference cases" 60 reference.test -test.run '^TestReference$'
	go_tests "Kernels against the CPU's" 60 kernels.test
	STRUT_COMMAND=$here/strut go_tests "Models, memory and devices" 100 models.test
}

# go_tests TITLE PERCENT PROGRAM ARGS...
go_tests() {
	step "$1" "$2" "$here/$3" -test.v -test.timeout 0 "${@:4}"
	need_finished
	[[ $verdict != skipped ]] || return
	local passed skipped
	passed=$(grep -c -e '--- PASS' "$log")
	skipped=$(awk '/--- SKIP/ { printf "%s%s", n++ ? ", " : "; skipped: ", $3 }' "$log")
	note+="${note:+; }$passed tests and subtests passed$skipped"
	[[ $verdict != passed ]] || ((passed)) || verdict=FAILED
}

benchmarks() {
	local python name ours theirs
	python=${PYTHON:-$(command -v python3 || echo python)}
	step "PyTorch" 25 "$python" -c 'import sys, torch
if not torch.cuda.is_available(): sys.exit(f"PyTorch {torch.__version__} sees no GPU")
print(torch.__version__, "on", torch.cuda.get_device_name())'
	case $verdict in
	passed) note=$(tail -1 "$log") ;;
	FAILED) verdict=skipped note="set PYTHON to one that has PyTorch with CUDA: $(tail -1 "$log")" ;;
	esac
	[[ $verdict == passed ]] || python=

	for name in "${workloads[@]}"; do
		timed "$name" "$here/bench" "$name" --device cuda
		ours=$timing theirs=skipped
		if [[ $python ]]; then
			timed "$name in PyTorch" "$python" "$here/peers/bench.py" "$name" --device cuda
			theirs=$timing
		fi
		add_timing "$name" "$theirs" "$ours"
	done
}

# timed TITLE COMMAND... sets timing to the seconds that a benchmark prints, or else to its verdict.
timed() {
	step "$1" 20 "${@:2}"
	timing=$(sed -n 's/.*"seconds": *\([0-9.e+-]*\).*/\1/p' "$log" | tail -1)
	if [[ $verdict == passed && -z $timing ]]; then
		verdict=FAILED note="it printed no time"
	fi
	[[ $verdict == passed ]] || timing=$verdict
}

sanitizer() {
	local doctor=("$here/strut" doctor --device cuda)
	sanitizer=$(PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin:/usr/local/cuda/bin command -v compute-sanitizer) ||
		obstacle=${obstacle:-"no compute-sanitizer on PATH, in CUDA_HOME or in /usr/local/cuda"}
	# The allocator's large segments would hide an overrun.
	STRUT_CUDA_UNCACHED=1 sanitized "the doctor" 40 memcheck "${doctor[@]}"
	sanitized "the doctor" 40 racecheck "${doctor[@]}"
	sanitized "the doctor" 20 synccheck "${doctor[@]}"
	STRUT_CUDA_UNCACHED=1 sanitized "the kernels' tests" 100 memcheck "$here/kernels.test"
}

# sanitized WHAT PERCENT TOOL COMMAND...
sanitized() {
	# API errors are left out because a test runs out of memory on purpose.
	step "$3 of $1" "$2" "$sanitizer" --tool "$3" --target-processes all --report-api-errors no \
		--error-exitcode 1 "${@:4}"
	# A run that is cut short has no exit status, but may have found something by then.
	local findings='^=+ (Invalid|Barrier error|.*Race reported|.*hazard detected)| DIFFERS |^--- FAIL'
	if [[ $verdict != FAILED ]] && grep -Eq "$findings" "$log"; then
		verdict=FAILED note+="${note:+; }it reported errors"
	fi
}

usage() { sed -n '2,/^set/s/^# \{0,1\}//p' "$0"; }

refuse() {
	printf 'run.sh: %s\n\n%s\n' "$1" "$(usage)" >&2
	exit 2
}

seconds=580 report=report.md named=()
while (($#)); do
	case $1 in
	--seconds) seconds=${2:-} && shift ;;
	--report) report=${2:-} && shift ;;
	doctor | tests | benchmarks | sanitizer) named+=("$1") ;;
	-h | --help) usage && exit ;;
	*) refuse "there is no part or option ${1@Q}" ;;
	esac
	shift
done
[[ $seconds =~ ^[1-9][0-9]{0,5}$ ]] || refuse "--seconds needs a whole number from 1 to 999999"
[[ $report ]] || refuse "--report needs a file"

chosen=() all_shares=0 shares_so_far=0
for part in "${parts[@]}"; do
	if ((${#named[@]} == 0)) || [[ " ${named[*]} " == *" $part "* ]]; then
		chosen+=("$part")
		((all_shares += shares[$part]))
	fi
done

begin_report "$report" "${chosen[*]}"
for part in "${chosen[@]}"; do
	((shares_so_far += shares[$part]))
	begin_part $((seconds * shares_so_far / all_shares))
	$part
done
end_report
