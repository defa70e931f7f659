#!/usr/bin/env bash
# Makes the files that published.json names, in the current folder. With "true", also those of
# its large cases, which takes espeak-ng. That made speech.wav too.
set -euo pipefail

cp "$(go env GOROOT)/src/image/testdata/video-001.png" photo.png
cp "$(dirname "$0")/speech.wav" short.wav
if [[ $1 == true ]]; then
	for day in Monday Tuesday Wednesday Thursday Friday Saturday Sunday; do
		echo "On $day morning, the children walked to the river and looked at the water."
	done | espeak-ng -v en-us -s 140 -w long.wav
fi
