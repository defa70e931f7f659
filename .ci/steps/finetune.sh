#!/usr/bin/env bash
# Fine-tunes a ResNet on images and SmolLM2 on chats, has transformers and PEFT load the results,
# and stops and resumes the command with each signal.
source .ci/lib.sh
needs hub tools

.ci/selected 'Transformers' go test -count=1 ./nnlayers/zoo/finetune

strut=$work/strut
go build -o "$strut" ./cmd/strut
seq 3000 >"$work/text.txt"
run=(finetune --model nnlayers/zoo/pretrained/testdata/gpt2 --data "$work/text.txt" --steps 200)
"$strut" "${run[@]}" --out "$work/whole" >/dev/null 2>&1
for signal in INT TERM HUP KILL; do
	: >"$work/log"
	# Under nohup the command would inherit an ignored SIGHUP, and rightly go on.
	env --default-signal=HUP "$strut" "${run[@]}" --out "$work/$signal" >/dev/null 2>"$work/log" &
	until grep -q '^step' "$work/log"; do kill -0 $! && sleep 0.02; done
	kill -"$signal" $!
	if wait $!; then
		echo "the run ended before SIG$signal, or with status 0" >&2
		exit 1
	fi
	"$strut" "${run[@]}" --out "$work/$signal" >/dev/null 2>"$work/log"
	[[ $signal == KILL ]] || grep 'Going on from step' "$work/log"
	cmp "$work"/{whole,"$signal"}/adapter_model.safetensors
	echo "SIG$signal and a resume gave the same adapter"
done
