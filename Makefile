# The benchmarks' peer. Set PYTHON to use an interpreter of your own.
PYTHON ?= .cache/peer/bin/python
peer := $(filter .cache/%,$(PYTHON))

.PHONY: test build lint generate ci bench bench-load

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

bench: | $(peer)
	go run ./test/bench --against $(PYTHON)

bench-load: | $(peer)
	STRUT_PYTHON=$(PYTHON) go run ./test/loadbench

# Newer than CI's PyTorch, which timm holds back.
.cache/peer/bin/python:
	micromamba create --yes --prefix $(CURDIR)/.cache/peer --channel conda-forge pytorch-cpu=2.14.1 numpy safetensors

include kernels_cuda/cuda.mk
