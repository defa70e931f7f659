# shellcheck shell=bash
# What the steps share. Each sources this from the repository's root, and then declares its needs.
set -euo pipefail

export STRUT_TOOLS=${STRUT_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/strut-ci}
mkdir -p "$STRUT_TOOLS"

work=$(mktemp -d) # the step's scratch folder
trap 'rm -rf "$work"' EXIT

# needs skips the step unless each need is met, and sets the variables that tests read.
#
#   shared/PATH   a file or folder of the public data; sets STRUT_SHARED
#   tools         the pinned Python packages and linters, which it installs; sets STRUT_PYTHON
#   hub           leave to download models, which STRUT_HUB=0 withholds
#   loopback      the right to make a network that has only loopback
#   NAME          a program on the PATH
needs() {
	local need
	for need; do
		case $need in
		shared/*)
			local shared=${STRUT_SHARED:-$PWD/../shared}
			[[ -e $shared/${need#shared/} ]] ||
				skip "$shared/${need#shared/}: see docs/internals/public-data.md"
			STRUT_SHARED=$(realpath "$shared")
			export STRUT_SHARED
			;;
		tools)
			install_tools
			export STRUT_PYTHON=$STRUT_TOOLS/conda/bin/python PATH=$STRUT_TOOLS/linters:$PATH
			;;
		hub)
			export STRUT_HUB=${STRUT_HUB:-1} HF_HOME=${HF_HOME:-$STRUT_TOOLS/huggingface}
			[[ $STRUT_HUB == 1 ]] || skip "to download models, and STRUT_HUB is $STRUT_HUB"
			;;
		loopback)
			on_loopback true || skip "unshare and ip, and the right to make a network namespace"
			;;
		*) command -v "$need" >/dev/null || skip "the program $need" ;;
		esac
	done
}

skip() {
	echo "This step needs $1" >&2
	echo "$1" >"${CI_UNMET_NEED:-/dev/null}"
	exit 1
}

# install_conda NAME ARGUMENT... makes the environment NAME, unless it has these packages already.
install_conda() {
	local prefix=$STRUT_TOOLS/$1
	shift
	[[ $(cat "$prefix/.pins" 2>/dev/null) != "$*" ]] || return 0
	needs micromamba
	rm -rf "$prefix"
	micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@"
	echo "$*" >"$prefix/.pins"
}

install_tools() {
	local conda=$STRUT_TOOLS/conda packages
	mapfile -t packages <.ci/conda.txt
	install_conda conda "${packages[@]}"
	if ! cmp -s .ci/pip.txt "$conda/.pip-pins"; then
		"$conda/bin/python" -m pip install --quiet --no-deps --requirement .ci/pip.txt
		cp .ci/pip.txt "$conda/.pip-pins"
	fi
	# The pinned linters go first on the PATH, and the rest of the environment not at all.
	mkdir -p "$STRUT_TOOLS/linters"
	ln -sf "$conda"/bin/{golangci-lint,ruff,mypy} "$STRUT_TOOLS/linters"
}

on_loopback() {
	local isolate=(unshare --net)
	((EUID == 0)) || isolate+=(--map-root-user)
	"${isolate[@]}" bash -c 'ip link set lo up && exec "$@"' - "$@"
}

# fuzz briefly runs each fuzz target of a package, which must have one.
fuzz() {
	local target targets
	targets=$(go test -list '^Fuzz' "$1" | sed -n '/^Fuzz/p')
	for target in ${targets:?$1 has no fuzz target}; do
		.ci/selected "^$target\$" go test "$1" -fuzz "^$target\$" -fuzztime 20000x -fuzzminimizetime 20x
	done
}

# simd_paths prints the paths that this processor has, and says which it lacks.
simd_paths() {
	local available path
	available=$(.ci/selected TestPathFollowsEnvironment go test -count=1 ./kernels/internal/simd |
		sed -n 's/.*available: \[\(.*\)\]/\1/p')
	for path in avx2 avx512 neon; do
		[[ " $available " == *" $path "* ]] || echo "path $path: this processor lacks it" >&2
	done
	echo "${available:?no SIMD path was listed}"
}

# on_stand_in COMMAND... runs a command that can build with the tag cuda, and whose tests take the
# stand-in driver as their device. It needs micromamba, make and g++.
on_stand_in() (
	CUDA_HOME=$(kernels_cuda/toolchain/install.sh toolkit)
	export CUDA_HOME STRUT_DEVICE=cuda LD_LIBRARY_PATH=$PWD/.cache/cudasim
	make -s -j"$(nproc)" -C test/cudasim
	kernels_cuda/toolchain/with-cuda.sh "$@"
)

# replay_cases NAME COMMAND... has a test binary replay the public reference cases. All must pass,
# and no more of them than now by refusing a gradient.
replay_cases() {
	local name=$1 cases=$STRUT_SHARED/reference/cases most_refusing=58 recorded passed refusing
	shift
	recorded=$(gzip -dc "$cases"/*.jsonl.gz | grep -c .)
	if ! STRUT_CASES=$cases .ci/selected '^TestReference$' "$@" >"$work/log"; then
		cat "$work/log"
		echo "$name: reference cases failed"
		return 1
	fi
	read -r passed refusing < <(sed -n 's/.* \([0-9]*\) cases pass, \([0-9]*\) of them by refusing.*/\1 \2/p' "$work/log")
	echo "$name: $passed of $recorded reference cases pass, $refusing by refusing (at most $most_refusing may)"
	((passed == recorded && refusing <= most_refusing))
}
