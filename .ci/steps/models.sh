#!/usr/bin/env bash
# Compares published models with transformers and timm, has those load what Strut saved, and fine-tunes GPT-2 for a few steps.
source .ci/lib.sh
needs shared/data/shakespeare hub tools

.ci/selected 'Python|HubModels' go test -count=1 -p 1 ./nnlayers/zoo/...
.ci/selected Transformers go test -count=1 ./examples/lora
go run ./cmd/strut generate --model openai-community/gpt2 --prompt 'One, two, three,' --temperature 0 --tokens 4 |
	grep -F 'One, two, three, four, five,'
.ci/selected 'FamiliesAgainstTransformers|HubTokenizers' go test -count=1 ./nnlayers/zoo/tokenizer
fuzz ./nnlayers/zoo/tokenizer
fuzz ./tensor/data/audio
fuzz ./nnlayers/zoo/chat
