#!/usr/bin/env bash
# The command learns real text, and a run that is killed goes on to the same bits.
source .ci/lib.sh
needs shared/data/{ptb,wikitext-2,shakespeare} tools

strut=$work/strut
go build -o "$strut" ./cmd/strut
small=(--embed 128 --hidden 256 --layers 2)

perplexity() { "$strut" train --json "$@" 2>"$work/log" | tail -n 1 | sed 's/.*"valid_perplexity":\(.*\)}/\1/' || cat "$work/log" >&2; }
need_below() {
	echo "$1: $2, must be below $3"
	awk -v got="$2" -v limit="$3" 'BEGIN { exit !(got > 1 && got < limit) }'
}
need_falling() {
	local name=$1 steps=$2 early
	shift 2
	early=$(perplexity --model "$name" --out "$work/$name" --steps "$steps" "$@")
	need_below "$name" "$(perplexity --resume "$work/$name" --steps $((3 * steps)))" "$early"
}

need_below "Penn Treebank" "$(perplexity --data "$STRUT_SHARED/data/ptb" "${small[@]}" --epochs 1 --out "$work/ptb")" 370
need_falling qrnn 20 --data "$STRUT_SHARED/data/wikitext-2" "${small[@]}"
need_falling gpt 30 --data "$STRUT_SHARED/data/shakespeare/input.txt"

head -n 2000 "$STRUT_SHARED/data/ptb/train.txt" >"$work/text.txt"
run=(train --data "$work/text.txt" --embed 32 --hidden 64 --layers 2 --epochs 12)
"$strut" "${run[@]}" --out "$work/whole" >/dev/null 2>&1
for signal in KILL INT TERM HUP; do
	folder=$work/$signal
	# Under nohup the command would inherit an ignored SIGHUP, and rightly go on.
	env --default-signal=HUP "$strut" "${run[@]}" --out "$folder" >"$work/out" 2>/dev/null &
	until grep -q '^epoch 2' "$work/out"; do kill -0 $! && sleep 0.02; done
	kill -"$signal" $!
	if wait $! || grep -q '^epoch 12' "$work/out"; then
		echo "the run ended before SIG$signal, or with status 0" >&2
		exit 1
	fi
	rm "$work/out"
	"$strut" train --resume "$folder" >/dev/null 2>&1
	cmp "$work"/{whole,"$signal"}/checkpoint.safetensors
	echo "SIG$signal and a resume gave the same checkpoint"
done

.ci/selected TensorBoard go test -count=1 ./state/metrics
