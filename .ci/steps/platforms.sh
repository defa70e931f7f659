#!/usr/bin/env bash
# Everything builds without cgo on each platform, and the installed command trains outside the checkout.
source .ci/lib.sh
needs git

for platform in {linux,darwin,windows}/{amd64,arm64} js/wasm; do
	echo "$platform"
	CGO_ENABLED=0 GOOS=${platform%/*} GOARCH=${platform#*/} go build ./...
done

# go install fetches this module by git, which is pointed at the checkout.
module=$(go list -m)
export GIT_CONFIG_COUNT=1 GIT_CONFIG_KEY_0="url.file://$PWD.insteadOf" GIT_CONFIG_VALUE_0="https://$module"
commit=$(git rev-parse HEAD)
cd "$work"
GOPRIVATE=$module GOBIN=$work go install "$module/cmd/strut@$commit"
./strut train --steps 3 --json | tail -n 1 | grep '"steps":3'
