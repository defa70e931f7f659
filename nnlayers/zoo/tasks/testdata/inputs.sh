#!/usr/bin/env bash
# Makes the files that published.json names, in the current folder.
set -euo pipefail

cp "$(go env GOROOT)/src/image/testdata/video-001.png" photo.png
espeak-ng -v en-us -s 140 -w short.wav "The weather is very good today."
for day in Monday Tuesday Wednesday Thursday Friday Saturday Sunday; do
	echo "On $day morning, the children walked to the river and looked at the water."
done | espeak-ng -v en-us -s 140 -w long.wav
