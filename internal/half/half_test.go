package half

import (
	"math"
	"testing"
)

// checkFormat visits every finite value, and the numbers on and around the midpoint to the next.
func checkFormat[H interface {
	~uint16
	Float32() float32
}](t *testing.T, round func(float32) H, one, inf H) {
	if one.Float32() != 1 || !math.IsInf(float64(inf.Float32()), 1) ||
		round(float32(math.Inf(-1))) != inf|0x8000 {
		t.Fatal("one or infinity is wrong")
	}
	if nan := round(math.Float32frombits(0x7f800001)).Float32(); !math.IsNaN(float64(nan)) {
		t.Fatalf("NaN became %v", nan)
	}
	for h := H(0); h < inf; h++ {
		low, high := float64(h.Float32()), float64((h + 1).Float32())
		if h+1 == inf {
			high = 2*low - float64((h - 1).Float32())
		}
		middle := (low + high) / 2
		for _, c := range []struct {
			value float64
			want  H
		}{{low, h}, {-low, h | 0x8000}, {middle, h + h&1}, {math.Nextafter(middle, 0), h}, {math.Nextafter(middle, high), h + 1}} {
			if got := round(RoundToOdd(c.value)); got != c.want {
				t.Fatalf("%v rounds to %#x, want %#x", c.value, got, c.want)
			}
		}
	}
}

func TestFloat16(t *testing.T)  { checkFormat(t, NewFloat16, 0x3c00, 0x7c00) }
func TestBFloat16(t *testing.T) { checkFormat(t, NewBFloat16, 0x3f80, 0x7f80) }
