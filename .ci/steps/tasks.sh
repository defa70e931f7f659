#!/usr/bin/env bash
# Takes small published models from text, image or speech to an answer, as transformers does.
source .ci/lib.sh
needs hub tools

.ci/selected SmallPublishedModels go test -count=1 ./nnlayers/zoo/tasks

printf '%s\n' 'Owls hunt at night.' 'The bakery opens at seven.' 'Rye bread keeps well.' >"$work/notes.txt"
CGO_ENABLED=0 go run ./examples/search "$work/notes.txt" 'What time does the bread shop open?' >"$work/hits"
head -n 1 "$work/hits" | grep -F 'The bakery opens'

echo 'A wonderful film.' |
	go run ./cmd/strut predict --json --model distilbert/distilbert-base-uncased-finetuned-sst-2-english |
	grep -F '{"labels":[{"label":"POSITIVE","score":0.99'
