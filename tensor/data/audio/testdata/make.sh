#!/bin/sh
# Makes the test files with ffmpeg, flac and lame. NAME.f32 is what ffmpeg decodes of a lossy NAME.
set -eu
cd "$(dirname "$0")"
ff() { ffmpeg -v error -y "$@"; }
# sound RATE SAMPLES: a chirp with clicks, which need short blocks, and a different right channel.
sound() {
	left='0.3*sin(9000*t*(1+9*t))+0.5*lt(mod(n,1500),40)*(random(0)-0.5)'
	ff -f lavfi -i "aevalsrc='$left|0.7*($left)+0.02*sin(700*t)':s=$1" -af "atrim=end_sample=$2" \
		-bitexact -c:a pcm_s16le -f wav "$3"
}
mono() { ff -i "$1" -af "aformat=flt,pan=mono|c0=$2" -f f32le "$1.f32"; }

sound 24000 600 s16.wav
for codec in u8 s24le s32le f32le f64le; do
	ff -i s16.wav -bitexact -c:a "pcm_$codec" "${codec%le}.wav"
done
ff -i s16.wav -bitexact -f wav - >piped.wav
ff -i s16.wav -bitexact -rf64 always rf64.wav
ff -i s16.wav -bitexact -af 'pan=5.1|c0=c0|c1=c1|c2=c0|c3=c1|c4=c0|c5=c1' six.wav
for law in alaw mulaw; do
	ff -i s16.wav -bitexact -c:a "pcm_$law" "$law.wav"
	mono "$law.wav" '0.5*c0+0.5*c1'
done
for name in s16 s24 s32 six; do flac -s -f -8 -b 192 --no-padding "$name.wav"; done
flac -s -f -0 --no-padding s16.wav -o fixed.flac
ff -i s16.wav -bitexact -metadata_header_padding 0 -f flac - >piped.flac
for rate in 8000 11025 22050 44100; do
	sound "$rate" 3000 source.wav
	lame --quiet -V 4 --resample "$rate" --add-id3v2 --tt title source.wav "$rate.mp3"
	mono "$rate.mp3" '0.5*c0+0.5*c1'
done
lame --quiet -t -p -m m -b 48 --resample 16 source.wav bare.mp3
mono bare.mp3 c0
rm source.wav
