#!/usr/bin/env bash
# The CUDA back end without a GPU: NVIDIA's compilers check the kernels, and the
# stand-in driver runs them.
source .ci/lib.sh
needs micromamba make g++ tools

CUDA_HOME=$(kernels_cuda/toolchain/install.sh toolkit)
export CUDA_HOME STRUT_STAND_IN=1
oldest=$(kernels_cuda/toolchain/install.sh oldest)/nvidia
with_cuda=kernels_cuda/toolchain/with-cuda.sh

echo "NVRTC 12.0 and 13 compile every kernel, and the embedded PTX assembles for an H100"
go build -o "$work" ./kernels_cuda/internal/ptx/generate
"$work/generate" -nvrtc "$oldest/cuda_nvrtc/lib/libnvrtc.so.12" kernels_cuda/src/*.cu
for ptx in kernels_cuda/internal/ptx/*.ptx.gz; do
	zcat "$ptx" >"$work/embedded.ptx"
	"$CUDA_HOME/bin/ptxas" -arch sm_90 "$work/embedded.ptx" -o "$work/cubin"
done
"$work/generate" -nvrtc "$CUDA_HOME/lib/libnvrtc.so.13" -arch compute_75 kernels_cuda/src/*.cu

echo "It builds against CUDA 12 and 13"
CUDA_HOME=$oldest/cuda_runtime $with_cuda go test -tags cuda -c -o "$work" ./kernels_cuda
make build-cuda
tagged=(./kernels_cuda/... ./test/cuda/...)
$with_cuda go vet -tags cuda "${tagged[@]}"
$with_cuda golangci-lint run --build-tags cuda "${tagged[@]}"

$with_cuda go test -tags cuda -count=1 ./kernels_cuda/internal/library
make bench-launches WORKLOADS='awd-lstm-train gpt-train gpt-train-bf16 resnet18-train mlp-train'
make bench-launches WORKLOADS='resnet18-infer gpt2-decode encoder-infer tiny-ops matmul'
make test-cuda cuda-pack
test/cuda/check-pack.sh
LD_LIBRARY_PATH=$PWD/.cache/cudasim .ci/selected 'TestCopy|TestMatMul' "$work/kernels_cuda.test" # built on CUDA 12
LD_LIBRARY_PATH=$PWD/.cache/cudasim .ci/selected Goroutines $with_cuda go test -tags cuda -race -count=1 ./test/cuda
$with_cuda test/cuda/planted-faults.sh
