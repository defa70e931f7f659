package pickle

import (
	"fmt"
	"math"

	"github.com/strut/strut/state/internal/stored"
)

// skim reads a pickle without making its values, so that damage anywhere in it is found before any memory is spent.
// It returns the memo indexes that the pickle recalls: Python memoizes nearly every value, and only these need keeping.
func (in *input) skim() (recalled bitSet, err error) {
	var puts, references uint64
	for in.next() {
		switch in.op {
		case opProto:
			if in.number > 5 {
				in.corrupt(fmt.Errorf("protocol %d is newer than 5", in.number))
			}
		case opBinPersID:
			if references++; references > stored.MaxTensors {
				in.fail(stored.ErrTooManyTensors)
			}
		case opMemoize:
			puts++
		case opBinPut, opLongBinPut, opBinGet, opLongBinGet:
			// Picklers number from 0 or 1 without gaps, but the slack costs little.
			if in.number > puts+math.MaxUint8 {
				in.corrupt(fmt.Errorf("memo index %d is far beyond the %d in use", in.number, puts))
			} else if in.op == opBinGet || in.op == opLongBinGet {
				recalled.add(in.number)
			} else {
				puts++
			}
		}
		if in.Parsed() > stored.MaxHeaderBytes {
			in.fail(fmt.Errorf("the pickle is over the header size limit of %d bytes", stored.MaxHeaderBytes))
		}
	}
	return recalled, in.err
}

type bitSet []byte

func (s *bitSet) add(i uint64) {
	for i/8 >= uint64(len(*s)) {
		*s = append(*s, 0)
	}
	(*s)[i/8] |= 1 << (i % 8)
}

func (s bitSet) has(i uint64) bool { return i/8 < uint64(len(s)) && s[i/8]&(1<<(i%8)) != 0 }
