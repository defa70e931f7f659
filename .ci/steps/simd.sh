#!/usr/bin/env bash
# The generated assembly is current, and the kernels pass on every path: natively, and for arm64 under qemu.
source .ci/lib.sh

go -C kernels/internal/simd/gen vet .
go -C kernels/internal/simd/gen run . -root "$work"
mkdir "$work/quant"
go run ./kernels/internal/quant/gen -out "$work/quant"
generated() { (cd "$1" && sha256sum */*_{gen.go,amd64.s,arm64.s}); }
if ! diff <(generated "$work") <(generated kernels/internal); then
	echo "generated files are stale: run go generate ./kernels/..." >&2
	exit 1
fi

available=$(simd_paths)
for path in $available; do
	echo "path $path"
	# The variable is read before tests start, so the test cache does not see it.
	STRUT_SIMD=$path go test -count=1 ./kernels/...
	STRUT_SIMD=$path go run ./cmd/strut doctor
done

if [[ $available != *neon* ]]; then
	qemu=$(command -v qemu-aarch64-static || echo "$STRUT_TOOLS/qemu/usr/bin/qemu-aarch64-static")
	if [[ ! -x $qemu ]]; then
		needs apt-get dpkg
		(cd "$work" && { apt-get download qemu-user-static || { apt-get update && apt-get download qemu-user-static; }; })
		dpkg -x "$work"/qemu-user-static_*.deb "$STRUT_TOOLS/qemu"
	fi
	echo "path neon, under qemu"
	export GOARCH=arm64 CGO_ENABLED=0
	go vet ./kernels/...
	STRUT_SIMD=neon go test -count=1 -exec "$qemu" ./kernels/...
fi
