package audio_test

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/tensor/data/audio"
)

func file(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile(filepath.Join("testdata", name))
	expect.NoError(t, err)
	return data
}

func decode(t *testing.T, data []byte, rate int) []float32 {
	t.Helper()
	samples, err := audio.Decode(iotest.HalfReader(bytes.NewReader(data)), rate)
	expect.NoError(t, err)
	return samples
}

func within(t *testing.T, what string, got, want []float32, tolerance float64) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("%s has %d samples, not %d", what, len(got), len(want))
	}
	for i := range got {
		if !(math.Abs(float64(got[i]-want[i])) <= tolerance) {
			t.Fatalf("%s: sample %d is %v, not %v", what, i, got[i], want[i])
		}
	}
}

// patched returns a file with some bytes replaced.
func patched(t *testing.T, name string, at int, with string) []byte {
	t.Helper()
	data := file(t, name)
	copy(data[at:], with)
	return data
}

func TestLosslessFilesGiveTheMeanOfTheirChannels(t *testing.T) {
	plain, pairs := file(t, "s16.wav"), make([][2]int16, 600)
	_, err := binary.Decode(plain[44:], binary.LittleEndian, pairs)
	expect.NoError(t, err)
	var want []float32
	for _, pair := range pairs {
		want = append(want, (float32(pair[0])+float32(pair[1]))/65536)
	}
	for _, name := range strings.Fields("s16.wav s24.wav s32.wav f32.wav f64.wav piped.wav " +
		"rf64.wav six.wav s16.flac s24.flac s32.flac six.flac fixed.flac piped.flac") {
		got, err := audio.ReadFS(os.DirFS("testdata"), name, 24000)
		expect.NoError(t, err)
		within(t, name, got, want, 0)
	}
	within(t, "8 bits", decode(t, file(t, "u8.wav"), 24000), want, 1.0/128)
	odd := []byte("note\x03\x00\x00\x00abc\x00")
	for what, data := range map[string][]byte{
		"odd chunks":  slices.Concat(plain[:36], odd, plain[36:], odd),
		"sox's pipe":  patched(t, "s16.wav", 40, "\x00\xf0\xff\x7f"),
		"sizes of 0":  slices.Concat(plain[:4], make([]byte, 4), plain[8:40], make([]byte, 4), plain[44:]),
		"tagged FLAC": slices.Concat([]byte("ID3\x04\x00\x00\x00\x00\x00\x01x"), file(t, "s16.flac")),
	} {
		within(t, what, decode(t, data, 24000), want, 0)
	}
}

func TestLossyFilesMatchFFmpeg(t *testing.T) {
	for name, rate := range map[string]int{
		"alaw.wav": 24000, "mulaw.wav": 24000, "bare.mp3": 16000,
		"8000.mp3": 8000, "11025.mp3": 11025, "22050.mp3": 22050, "44100.mp3": 44100,
	} {
		raw := file(t, name+".f32")
		want := make([]float32, len(raw)/4)
		_, err := binary.Decode(raw, binary.LittleEndian, want)
		expect.NoError(t, err)
		within(t, name, decode(t, file(t, name), rate), want, 1e-5)
	}
}

func TestJoinedMP3sAreReadWhole(t *testing.T) {
	one := file(t, "44100.mp3")
	if got := len(decode(t, slices.Concat(one, one), 44100)); got < 6000 {
		t.Errorf("two files of 3,000 samples gave %d", got)
	}
}

func TestBadFilesAreRefusedWithTheCause(t *testing.T) {
	half := func(name string) []byte { return file(t, name)[:len(file(t, name))*2/3] }
	bare := file(t, "bare.mp3")
	for i, c := range []struct {
		data  []byte
		cause string
	}{
		{nil, "cut short"},
		{half("s16.wav"), "WAV: the file is cut short"},
		{half("piped.flac"), "FLAC: the file is cut short"},
		{half("44100.mp3"), "MP3: the file is cut short"},
		{[]byte("<html>Not found</html>"), "not WAV, FLAC or MP3"},
		{[]byte("OggS and so on"), "this is Ogg"},
		{patched(t, "s16.wav", 20, "\x11"), "encoding 0x0011"},
		{patched(t, "s16.wav", 22, "\x00"), "0 channels"},
		{patched(t, "s16.wav", 24, "\x00\x00"), "0 Hz"},
		{patched(t, "s16.wav", 40, "\x00\x00"), "no samples"},
		{patched(t, "f32.wav", 400, strings.Repeat("\xff", 8)), "a sample is NaN"},
		{patched(t, "s16.flac", 400, "\x55\x55"), "damaged"},
		{slices.Concat(bare, []byte("rubbish"), bare), "between two frames"},
		{slices.Concat(bare, file(t, "8000.mp3")), "rate changes"},
	} {
		t.Run(strconv.Itoa(i), func(t *testing.T) {
			_, err := audio.Decode(bytes.NewReader(c.data), 16000)
			expect.Error(t, err, c.cause)
		})
	}
	broken := errors.New("the connection broke")
	for _, name := range []string{"piped.wav", "piped.flac", "bare.mp3"} {
		_, err := audio.Decode(io.MultiReader(bytes.NewReader(half(name)), iotest.ErrReader(broken)), 8000)
		expect.ErrorIs(t, err, broken)
	}
}

func TestLongSoundIsRefused(t *testing.T) {
	for _, name := range []string{"s16.wav", "piped.wav", "piped.flac", "bare.mp3"} {
		_, err := audio.Read("testdata/"+name, 16000, audio.MaxDuration(10*time.Millisecond))
		expect.ErrorIs(t, err, audio.ErrTooLong, name, "audio.MaxDuration")
	}
	headerAlone := patched(t, "s16.wav", 40, "\x00\x00\x00\x70")[:44]
	_, err := audio.Decode(bytes.NewReader(headerAlone), 16000)
	expect.ErrorIs(t, err, audio.ErrTooLong)
}

func tone(hertz float64, rate, count int) []float32 {
	samples := make([]float32, count)
	for i := range samples {
		samples[i] = float32(math.Sin(2 * math.Pi * hertz * float64(i) / float64(rate)))
	}
	return samples
}

func TestResamplingKeepsLowTonesAndRemovesHighOnes(t *testing.T) {
	for _, rates := range [][2]int{{44100, 16000}, {48000, 16000}, {8000, 16000}, {44101, 16000}} {
		from, to := rates[0], rates[1]
		for _, share := range []float64{0.1, 0.89, 1.01, 1.5} {
			hertz := share * float64(min(from, to)) / 2
			if hertz > float64(from)/2 {
				continue
			}
			got, err := audio.Resample(tone(hertz, from, 2*from), from, to)
			expect.NoError(t, err)
			want := make([]float32, 2*to)
			if share < 1 {
				want = tone(hertz, to, 2*to)
			}
			within(t, strconv.Itoa(from), got[200:len(got)-200], want[200:2*to-200], 2e-5)
		}
	}
}

func FuzzDecode(f *testing.F) {
	for _, name := range strings.Fields("s24.wav rf64.wav s16.flac fixed.flac 8000.mp3 44100.mp3") {
		f.Add(file(f, name))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		samples, _ := audio.Decode(bytes.NewReader(data), 8000, audio.MaxDuration(time.Second))
		if len(samples) > 8000 || slices.ContainsFunc(samples, func(x float32) bool { return x != x }) {
			t.Errorf("got %d samples, or a NaN", len(samples))
		}
	})
}
