package cpu

import (
	"slices"
	"strings"
	"testing"
)

func TestSixteenByteElementsMoveWhole(t *testing.T) {
	src, dst := []complex128{1 + 2i, 3 + 4i, 5 + 6i, 7 + 8i}, make([]complex128, 4)
	to, from, words := pointer(dst), pointer(src), wordsOf(16)
	index := sheet{pointer([]int64{1, 2, 3, 0}), 0, 1}
	expect := func(name string, places ...int) {
		var want []complex128
		for _, place := range places {
			want = append(want, src[place])
		}
		if !slices.Equal(dst, want) {
			t.Errorf("%s gives %v, want %v", name, dst, want)
		}
	}
	move(16, 4, to, 1, from, 0)
	expect("a fill", 0, 0, 0, 0)
	move(16, 2, to, 2, pointer(src[1:]), 2)
	expect("a strided move", 1, 0, 3, 0)
	words.transpose(2, 2, to, 2, from, 2)
	expect("transpose", 0, 2, 1, 3)
	words.gather(lookup{sheet{to, 0, 1}, sheet{from, 0, 0}, index, 1, 4, 1})
	expect("gather", 1, 2, 3, 0)
	words.scatter(lookup{sheet{from, 0, 1}, sheet{to, 0, 0}, index, 1, 4, 1})
	expect("scatter", 3, 0, 1, 2)
	words.where(4, to, pointer([]bool{true, false, false, true}), from, to)
	expect("where", 0, 0, 1, 3)
}

func TestElementsOfOtherSizesAreRefused(t *testing.T) {
	defer func() {
		if err, _ := recover().(error); err == nil || !strings.Contains(err.Error(), "3 bytes") {
			t.Errorf("got %v", err)
		}
	}()
	data := make([]byte, 12)
	move(3, 2, pointer(data), 1, pointer(data), 2)
}
