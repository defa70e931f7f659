#!/usr/bin/env bash
# Prints the folder of a tool, after installing it in STRUT_TOOLS (or .cache) if it is not there:
#
#   install.sh toolkit   CUDA 13's headers, NVRTC, ptxas and cuBLAS, from conda-forge
#   install.sh oldest    CUDA 12.0's NVRTC and cuda.h, from NVIDIA's wheels
set -euo pipefail

tools=${STRUT_TOOLS:-$(cd "$(dirname "$0")/../.." && pwd)/.cache}
folder=$tools/cuda-$1
if [ ! -f "$folder/installed" ]; then
	case $1 in
	toolkit)
		command -v micromamba >/dev/null || {
			echo "install.sh: set CUDA_HOME to a CUDA 12 or 13 toolkit, or install micromamba to have one fetched" >&2
			exit 1
		}
		micromamba create -q -y -p "$folder" -c conda-forge cuda-version=13.0 cuda-cudart-dev=13.0.96 \
			cuda-driver-dev=13.0.96 cuda-crt-dev_linux-64=13.0.88 cuda-nvrtc=13.0.88 cuda-nvcc-tools=13.0.88 \
			libcublas-dev=13.1.0.3
		;;
	oldest)
		"${STRUT_PYTHON:-python3}" -m pip install -q --no-deps --upgrade --target "$folder" \
			nvidia-cuda-nvrtc-cu12==12.0.140 nvidia-cuda-runtime-cu12==12.0.146
		;;
	*) echo "install.sh: want toolkit or oldest" && exit 2 ;;
	esac >&2
	touch "$folder/installed"
fi
echo "$folder"
