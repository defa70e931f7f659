# Builds the stand-in into OUT, which then goes first in LD_LIBRARY_PATH.
# CUDA_HOME must hold the headers of the driver, the runtime and cuBLAS.
OUT ?= ../../.cache/cudasim
SOURCE ?= ../../kernels_cuda/src
CUDA_HOME ?= /usr/local/cuda

include_dir := $(dir $(firstword $(wildcard $(CUDA_HOME)/include/cuda.h $(CUDA_HOME)/targets/*/include/cuda.h)))
$(if $(include_dir),,$(error no cuda.h under $(CUDA_HOME): set CUDA_HOME to a CUDA 12 or 13 toolkit))
major := $(shell awk '/define CUDA_VERSION/ { print int($$3 / 1000) }' $(include_dir)cuda.h)
compile := $(CXX) -std=c++17 -Wall -fPIC -isystem $(include_dir)
modules := $(patsubst $(SOURCE)/%,$(OUT)/%.so,$(wildcard $(SOURCE)/*.cu))

.PHONY: all
all: $(modules) $(OUT)/libcuda.so.1 $(OUT)/libcublas.so.$(major) $(OUT)/cudasim-device

$(OUT):
	mkdir -p $@

# A GPU faults on a misaligned vector and wraps integers, so the kernels here do too.
# It saturates a float that no integer holds, unlike x86, so such a conversion traps.
$(OUT)/%.cu.so: $(SOURCE)/%.cu shim.h | $(OUT)
	$(compile) -MMD -MP -O1 -shared -fvisibility=hidden -fno-strict-aliasing -fwrapv -Wno-unknown-pragmas -Wno-sign-compare \
		-fsanitize=alignment,bounds,float-cast-overflow -fsanitize-undefined-trap-on-error -I$(SOURCE) -include $(shim) -x c++ $< -o $@

shim := shim.h
$(OUT)/attention_%.cu.so: shim := instructions.h

-include $(modules:.so=.d)

$(OUT)/libcuda.so.1: driver.cpp missing.c driver.h protocol.h | $(OUT)
	$(CC) -E -P $(include_dir)cuda.h | grep -oE '\bcu[A-Z]\w*' | sed 's/.*/ENTRY(&)/' | sort -u >$(OUT)/entry_points.h
	$(CC) -fPIC -I$(OUT) -c missing.c -o $(OUT)/missing.o
	$(compile) -O1 -shared -Wl,-soname,libcuda.so.1,-Bsymbolic $< $(OUT)/missing.o -o $@

$(OUT)/libcublas.so.$(major): cublas.cpp cublaslt.cpp products.h $(OUT)/libcuda.so.1
	$(compile) -O1 -shared $(filter-out %.h,$^) -o $@

# The name that a Volta card asks for (CUDASIM_CAPABILITY=7).
ifneq ($(major),12)
all: $(OUT)/libcublas.so.12
$(OUT)/libcublas.so.12: $(OUT)/libcublas.so.$(major)
	ln -sf $(<F) $@
endif

# Not part of all, since few toolkits come with nccl.h. NCCL_HOME must have it.
NCCL_HOME ?= $(CUDA_HOME)
$(OUT)/libnccl.so.2: nccl.cpp $(OUT)/libcuda.so.1
	$(compile) -isystem $(NCCL_HOME)/include -O1 -shared $^ -o $@

$(OUT)/cudasim-device: device.cpp threads.cpp instructions.cpp gemm.cpp device.h instructions.h shim.h protocol.h | $(OUT)
	$(compile) -O3 -fno-strict-aliasing -rdynamic $(filter %.cpp,$^) -Wl,--enable-new-dtags,-rpath,'$$ORIGIN' -o $@
