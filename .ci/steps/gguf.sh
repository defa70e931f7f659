#!/usr/bin/env bash
# Exchanges GGUF files of each family, tensor type and tokenizer with llama.cpp, in both directions.
source .ci/lib.sh
needs hub

install_conda llama python=3.12.15 llama-cpp-python=0.3.16 'llama.cpp=6191=cpu*' gguf=0.17.1
STRUT_LLAMA_PYTHON=$STRUT_TOOLS/llama/bin/python .ci/selected LlamaCpp go test -count=1 ./nnlayers/zoo/pretrained
fuzz ./nnlayers/zoo/pretrained
