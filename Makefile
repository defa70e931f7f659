# The benchmarks' peers. Set PYTHON to use an interpreter of your own.
PYTHON ?= .cache/peer/bin/python
peer := $(filter .cache/%,$(PYTHON))

.PHONY: test build lint generate ci bench bench-load bench-ops

test:
	go test ./...

build:
	go build -o bin/ ./cmd/...

lint:
	.ci/run lint strutvet

generate:
	go generate ./kernels/...

ci:
	.ci/run

# For some of them: make bench WORKLOADS='minilm-query float32' ROUNDS=1
ROUNDS ?= 3
bench: .cache/peak | $(peer)
	go run ./test/bench --against $(PYTHON) --peak .cache/peak --rounds $(ROUNDS) $(WORKLOADS)

.cache/peak: test/peers/peak.c
	mkdir -p .cache && $(CC) -O3 -march=native -fopenmp $< -o $@

bench-ops: | $(peer)
	go run ./test/opbench --against $(PYTHON)

bench-load: | $(peer)
	STRUT_PYTHON=$(PYTHON) go run ./test/loadbench

# Newer than CI's PyTorch, which timm holds back. pip compiles llama.cpp for this processor, in
# some ten minutes: conda-forge's has no AVX code.
.cache/peer/bin/python:
	micromamba create --yes --prefix $(CURDIR)/.cache/peer --channel conda-forge pytorch-cpu=2.14.1 numpy safetensors pip
	$@ -m pip install onnxruntime onnx onnxscript transformers gguf llama-cpp-python

include kernels_cuda/cuda.mk
