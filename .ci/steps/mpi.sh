#!/usr/bin/env bash
# Real ranks under MPICH and Open MPI, and NCCL's binding on the stand-in driver.
source .ci/lib.sh
needs micromamba make g++ loopback

install_conda mpich mpich=5.0.2
install_conda openmpi openmpi=5.0.11
install_conda nccl --no-deps nccl=2.32.3.1 # only its header is read

CGO_ENABLED=0 go build -o "$work" ./cmd/strut ./test/distbench
CGO_ENABLED=0 go test -c -o "$work" ./grad/dist
"${CC:-cc}" -shared -fPIC -I"$STRUT_TOOLS/mpich/include" test/mpi/one_buffer.c -o "$work/one_buffer.so" \
	-L"$STRUT_TOOLS/mpich/lib" -lmpi -Wl,-rpath,"$STRUT_TOOLS/mpich/lib"

CUDA_HOME=${CUDA_HOME:-$(kernels_cuda/toolchain/install.sh toolkit)}
export CUDA_HOME STAND_IN=$PWD/.cache/cudasim
make -s -j"$(nproc)" -C test/cudasim NCCL_HOME="$STRUT_TOOLS/nccl" OUT="$STAND_IN" all "$STAND_IN/libnccl.so.2"
kernels_cuda/toolchain/with-cuda.sh go test -tags cuda -c -o "$work/dist-cuda.test" ./grad/dist
kernels_cuda/toolchain/with-cuda.sh go build -tags cuda -o "$work/strut-cuda" ./cmd/strut

# MPI listens on every address, so it gets a network that has only loopback.
on_loopback test/mpi/ranks.sh "$work" "$STRUT_TOOLS"
