#!/usr/bin/env bash
# Unpacks the archive of "make cuda-pack" in an empty folder, and checks what its script reports:
# with the real programs on the stand-in driver, and then with mocks. Run it from the root.
set -euo pipefail

work=$(mktemp -d)
trap 'rm -r "$work"' EXIT
tar -C "$work" -xf bin/cuda-tests.tar.xz
export LD_LIBRARY_PATH=$PWD/.cache/cudasim PYTHON=$work/mocks/python PATH=$work/mocks:$PATH
cd "$work"
mkdir mocks

mock() { printf '#!/bin/bash\n%s\n' "$2" >"$1" && chmod +x "$1"; }

# expect STATUS ARGS PATTERN... runs the script, and looks for each pattern in its report.
expect() {
	local status=0 pattern
	# A script cannot trap a signal that its caller ignores, as nohup does HUP.
	# shellcheck disable=SC2086 # the arguments are several words
	env --default-signal cuda-tests/run.sh $2 >output 2>&1 || status=$?
	for pattern in "${@:3}"; do
		if ((status != $1)) || ! grep -q -e "$pattern" report.md; then
			cat output report.md
			echo "run.sh $2: got the status $status; want $1, and a report with: $pattern" >&2
			exit 1
		fi
	done
	echo "run.sh $2: $3"
}

mock mocks/python 'echo "No module named torch" && exit 1'
mock mocks/compute-sanitizer 'sleep 60'
expect 0 doctor "Doctor, on the GPU | passed" "libcublas"
began=$SECONDS
expect 1 "--seconds 7" "| cut short |" "| PyTorch | skipped"
((SECONDS - began < 12)) || { echo "run.sh took $((SECONDS - began)) s of 7" && exit 1; }
CUDA_VISIBLE_DEVICES='' expect 1 "" "matmul | skipped | 0 | the GPU did not open" \
	"Doctor, on the CPU | passed" "sees no GPU"

# Both sides know each workload of the report, and the peer has the files that it imports.
known=$(cuda-tests/bench none 2>&1 || true)
sed -n '/^| Workload/,/^$/s/^| \([a-z0-9-]*\) |.*/\1/p' report.md | while read -r name; do
	if [[ $known != *" $name"* ]] || ! grep -q "^def ${name//-/_}(" cuda-tests/peers/bench.py; then
		echo "one side has no workload $name" && exit 1
	fi
done
sed -n 's/^\(import\|from\) \([a-z_0-9]*\).*/\2.py/p' cuda-tests/peers/*.py | while read -r file; do
	[[ ! -f $OLDPWD/test/peers/$file || -f cuda-tests/peers/$file ]] || { echo "$file is not packed" && exit 1; }
done

for program in strut {reference,kernels,models}.test; do
	mock "cuda-tests/$program" 'echo "--- PASS: TestOne"; echo "--- SKIP: TestTwo (0.00s)"'
done
mock cuda-tests/bench 'echo "{\"seconds\":0.002}"'
mock mocks/python 'echo "{\"seconds\": 3e-03}"'
mock mocks/compute-sanitizer 'echo "========= ERROR SUMMARY: 0 errors"'
expect 0 "" "Every step passed" "| gpt-train-bf16 | 3 | 2 | 1.50× |" "skipped: TestTwo"

mock mocks/python 'exit 1'
expect 0 benchmarks "Incomplete" "| gpt-train-bf16 | skipped | 2 |  |"
grep -q "Every step passed" report.md.old || { echo "the report before is lost" && exit 1; }
mock cuda-tests/bench 'echo "no time"'
expect 1 benchmarks "| gpt-train-bf16 | skipped | FAILED |  |"
mock cuda-tests/kernels.test 'echo "no tests to run"'
expect 1 tests "CPU's | FAILED"
mock cuda-tests/kernels.test 'echo "--- FAIL: TestThree" && exit 1'
expect 1 tests "FAILED: 1 of" "    --- FAIL: TestThree" "Models, memory and devices | passed"

# The mock's parent is timeout, whose parent is the script.
for signal in HUP PIPE TERM; do
	mock cuda-tests/kernels.test "read -r _ _ _ script _ </proc/\$PPID/stat; kill -$signal \$script; exec sleep 60"
	expect 1 tests "CPU's | cut short | . | interrupted" "Reference cases | passed"
done

ln -s cuda-tests/run.sh link
[[ $(sh link test 2>&1 || true) == "run.sh: there is no part or option 'test'"* ]] ||
	{ echo "run.sh does not name a wrong argument, through a link and sh" && exit 1; }

mock mocks/compute-sanitizer 'sleep 60'
expect 0 "sanitizer --seconds 2" "memcheck of the doctor | cut short" "Incomplete"
mock mocks/compute-sanitizer 'exit 1'
expect 1 sanitizer "racecheck of the doctor | FAILED"
mock mocks/compute-sanitizer 'echo "========= Invalid __global__ write of size 4 bytes" && sleep 60'
expect 1 "sanitizer --seconds 2" "memcheck of the doctor | FAILED" "no time was left"
rm mocks/compute-sanitizer
if [[ ! -e /usr/local/cuda ]] && ! command -v compute-sanitizer; then
	CUDA_HOME=$work expect 0 sanitizer "skipped | 0 | no compute-sanitizer" "Incomplete"
fi
