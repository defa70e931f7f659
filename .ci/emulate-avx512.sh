#!/usr/bin/env bash
# Runs packages' tests on the AVX-512 path of an emulated processor, for a machine without it (qemu has no AVX-512).
# The default, Sapphire Rapids, has VNNI, AVX-VNNI and BF16; MODEL=corei7_skylake_x has none of them.
# Tests run a few hundred times slower than natively, and cannot read files. Needs Debian, and:
#   apt-get install isolinux syslinux-common genisoimage cpio busybox-static
#
# Usage: [RUN=pattern] [MODEL=name] .ci/emulate-avx512.sh ./kernels/internal/...
set -euo pipefail

# Bochs has BF16 only since Debian 13, so that release's is unpacked with all its libraries, and never installed.
tools=${STRUT_TOOLS:-$PWD/.cache}/bochs
if [[ ! -e $tools/unpacked ]]; then
	mkdir -p "$tools"/{lists,archives}/partial
	echo "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main" >"$tools/sources.list"
	apt=(apt-get -qq -o Dir::Etc::sourcelist="$tools/sources.list" -o Dir::Etc::sourceparts=-
		-o Dir::State::lists="$tools/lists" -o Dir::State::status=/dev/null -o Dir::Cache="$tools")
	"${apt[@]}" update
	"${apt[@]}" install --download-only --no-install-recommends bochs bochs-term bochsbios vgabios
	for package in "$tools"/archives/*.deb; do dpkg -x "$package" "$tools"; done
	rm -r "$tools"/{lists,archives}
	touch "$tools/unpacked"
fi
libraries=$tools/usr/lib/x86_64-linux-gnu

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
mkdir -p "$work"/{root/{tests,tmp},iso/isolinux}
CGO_ENABLED=0 GOOS=linux GOARCH=amd64 go test -c -ldflags=-s -o "$work/root/tests/" "$@"
cd "$work"

apt-get -qq download "$(apt-cache depends linux-image-cloud-amd64 | awk '/Depends/ && !seen++ { print $2 }')"
dpkg -x linux-image-*.deb linux
cp linux/boot/vmlinuz-* iso/vmlinuz

cp /bin/busybox root
cat >root/init <<EOF
#!/busybox sh
verdict=passed
for test in /tests/*; do
	echo "\$test"
	STRUT_SIMD=avx512 "\$test" -test.v -test.run '${RUN:-}' || verdict=failed
done
echo "avx512 \$verdict"
/busybox sleep 1
/busybox poweroff -f
EOF
chmod +x root/init
(cd root && find . | cpio --quiet -o -H newc >../iso/initrd)

cp /usr/lib/ISOLINUX/isolinux.bin /usr/lib/syslinux/modules/bios/ldlinux.c32 iso/isolinux
cat >iso/isolinux/isolinux.cfg <<EOF
default linux
label linux
kernel /vmlinuz
append initrd=/initrd console=ttyS0,115200 quiet no5lvl ibt=off noxsaves clearcpuid=fsrm,xsavec,xsaves,pku mitigations=off nokaslr cryptomgr.notests
EOF
genisoimage -quiet -o boot.iso -b isolinux/isolinux.bin -c isolinux/boot.cat -no-emul-boot -boot-load-size 4 -boot-info-table iso

cat >bochsrc <<EOF
megs: 1024
cpu: model=${MODEL:-sapphire_rapids}, ips=200000000
romimage: file=$tools/usr/share/bochs/BIOS-bochs-latest
vgaromimage: file=$tools/usr/share/vgabios/vgabios.bin
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
display_library: term
com1: enabled=1, mode=file, dev=console
speaker: enabled=0
sound: driver=dummy
log: bochs.log
panic: action=fatal
EOF
# Bochs needs a terminal, and counts switching off as a failure.
bochs="$libraries/ld-linux-x86-64.so.2 --library-path $libraries:$libraries/pulseaudio $tools/usr/bin/bochs-bin"
LTDL_LIBRARY_PATH=$libraries/bochs/plugins TERM=xterm \
	script -qc "timeout -s KILL 1800 $bochs -q -f bochsrc" screen </dev/null >/dev/null || true
[[ -s console ]] || tail screen bochs.log
grep -v '^=== RUN' console
grep -q 'avx512 passed' console
