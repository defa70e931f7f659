#!/usr/bin/env bash
# Packs what build.sh made into bin/cuda-tests.tar.xz. Run it from the root.
set -euo pipefail

archive=bin/cuda-tests.tar.xz
limit=$((30 << 20))
# The programs have most of their code in common, which a large dictionary stores once.
tar -C bin/cuda-tests --transform 's,^,cuda-tests/,' --owner=0 --group=0 -c \
	run.sh report.sh peers/{bench,awd_lstm}.py {kernels,models}.test bench reference.test strut |
	xz --lzma2=preset=1,dict=64M >$archive
bytes=$(wc -c <$archive)
if ((bytes >= limit)); then
	rm $archive
	echo "pack.sh: the archive has $bytes bytes, and must stay under $limit" >&2
	exit 1
fi
echo "$archive has $((bytes >> 20)) MiB. On a machine with a GPU: tar -xf ${archive#bin/} && cuda-tests/run.sh"
