#!/usr/bin/env bash
# Exchanges GGUF files of each family, tensor type and tokenizer with llama.cpp, in both directions.
source .ci/lib.sh
needs hub

install_conda llama python=3.12.15 llama-cpp-python=0.3.16 'llama.cpp=6191=cpu*' gguf=0.17.1
STRUT_LLAMA_PYTHON=$STRUT_TOOLS/llama/bin/python .ci/selected LlamaCpp go test -count=1 ./nnlayers/zoo/pretrained
# Each try builds a model and a tokenizer, so there are fewer than for a parser.
.ci/selected FuzzGGUFModel go test ./nnlayers/zoo/pretrained -fuzz FuzzGGUFModel -fuzztime 1000x -fuzzminimizetime 20x
