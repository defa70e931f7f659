package images

import (
	"bytes"
	"encoding/binary"
	"regexp"
)

// metadata holds the blocks of a file that can state its orientation.
type metadata struct{ exif, xmp []byte }

const exifPrefix = "Exif\x00\x00"

var exifOrientations = map[int]orientation{
	2: {flipX: true},
	3: {flipX: true, flipY: true},
	4: {flipY: true},
	5: {transpose: true},
	6: {flipY: true, transpose: true},
	7: {flipX: true, flipY: true, transpose: true},
	8: {flipX: true, transpose: true},
}

var xmpOrientation = regexp.MustCompile(`tiff:Orientation(?:="|>)(\d)`)

// orientation ignores damaged metadata, as viewers do: the pixels are still good.
func (m metadata) orientation() orientation {
	if value, ok := orientationTag(bytes.TrimPrefix(m.exif, []byte(exifPrefix))); ok {
		return exifOrientations[value]
	}
	if match := xmpOrientation.FindSubmatch(m.xmp); match != nil {
		return exifOrientations[int(match[1][0]-'0')]
	}
	return orientation{}
}

// orientationTag looks in the first directory of a TIFF structure.
func orientationTag(tiff []byte) (value int, found bool) {
	const tag, short, long, entrySize = 0x0112, 3, 4, 12
	if len(tiff) < 8 {
		return 0, false
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	_, directory := cut(tiff, order.Uint32(tiff[4:]))
	if len(directory) < 2 {
		return 0, false
	}
	entries, _ := cut(directory[2:], entrySize*uint32(order.Uint16(directory)))
	for ; len(entries) >= entrySize; entries = entries[entrySize:] {
		if order.Uint16(entries) != tag {
			continue
		}
		switch order.Uint16(entries[2:]) {
		case short:
			return int(order.Uint16(entries[8:])), true
		case long:
			return int(order.Uint32(entries[8:])), true
		}
	}
	return 0, false
}

// cut splits data after n bytes, or at its end if it is shorter.
func cut(data []byte, n uint32) (head, rest []byte) {
	at := min(uint64(n), uint64(len(data)))
	return data[:at], data[at:]
}

func jpegMetadata(file []byte) (m metadata) {
	const app1, startOfScan = 0xe1, 0xda
	_, rest := cut(file, 2)
	for len(rest) >= 4 {
		marker := rest[1]
		if rest[0] != 0xff || marker == 0xff || marker == 0 { // padding between segments
			rest = rest[1:]
			continue
		}
		if marker == startOfScan {
			break
		}
		var segment []byte
		segment, rest = cut(rest[2:], uint32(max(2, binary.BigEndian.Uint16(rest[2:]))))
		switch body := segment[2:]; {
		case marker == app1 && m.exif == nil && bytes.HasPrefix(body, []byte(exifPrefix)):
			m.exif = body
		case marker == app1 && bytes.HasPrefix(body, []byte("http://ns.adobe.com/xap/1.0/\x00")):
			m.xmp = body
		}
	}
	return m
}

func pngMetadata(file []byte) (m metadata) {
	_, rest := cut(file, 8)
	for len(rest) >= 8 {
		kind := string(rest[4:8])
		body, checksum := cut(rest[8:], binary.BigEndian.Uint32(rest))
		_, rest = cut(checksum, 4)
		switch {
		case kind == "eXIf":
			m.exif = body
		case kind == "iTXt" && bytes.HasPrefix(body, []byte("XML:com.adobe.xmp\x00")):
			m.xmp = body
		}
	}
	return m
}

func webpMetadata(file []byte) (m metadata) {
	_, rest := cut(file, 12)
	for len(rest) >= 8 {
		kind, length := string(rest[:4]), binary.LittleEndian.Uint32(rest[4:])
		body, padding := cut(rest[8:], length)
		_, rest = cut(padding, length%2)
		switch kind {
		case "EXIF":
			m.exif = body
		case "XMP ":
			m.xmp = body
		}
	}
	return m
}
