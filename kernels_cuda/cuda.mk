# The CUDA targets, for the Makefile at the root. See docs/internals/cuda.md.
.PHONY: build-cuda test-cuda cuda-test-binaries cuda-pack cuda-ptx bench-launches

# Without CUDA_HOME or a toolkit in the usual place, one is fetched into .cache.
cuda_home = $(or $(CUDA_HOME),$(patsubst %/include/cuda.h,%,$(wildcard /usr/local/cuda/include/cuda.h)),$$(kernels_cuda/toolchain/install.sh toolkit))
with_cuda = home="$(cuda_home)" && CUDA_HOME="$$home" kernels_cuda/toolchain/with-cuda.sh

build-cuda: ## Build bin/strut with the CUDA back end
	$(with_cuda) go build -tags cuda -o bin/ ./cmd/strut

test-cuda: cuda-test-binaries ## Test the CUDA back end on a GPU, or else on the stand-in driver
	@$(with_cuda) test/cuda/test.sh

cuda-test-binaries: ## Fill bin/cuda-tests with tests that need no Go
	@$(with_cuda) test/cuda/build.sh

cuda-pack: cuda-test-binaries ## Pack those and the benchmarks for a machine that has a GPU
	@test/cuda/pack.sh

bench-launches: ## Count the launches and allocations of each workload's warm step, on the stand-in driver
	@$(with_cuda) test/bench/launches.sh $(WORKLOADS)

cuda-ptx: ## Regenerate the enums and the embedded PTX after changing a table or a kernel
	tools=$$(kernels_cuda/toolchain/install.sh oldest) && go run ./kernels_cuda/internal/ptx/generate \
		-nvrtc "$$tools/nvidia/cuda_nvrtc/lib/libnvrtc.so.12" -out kernels_cuda/internal/ptx kernels_cuda/src/*.cu
