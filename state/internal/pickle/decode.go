package pickle

import (
	"fmt"
	"io"
	"math"
	"math/bits"
	"strconv"
)

// The values that a pickle keeps may fill memoryFloor bytes, and memoryPerTensor more for each mention of a storage.
const (
	memoryFloor     = 32 << 20
	memoryPerTensor = 2 << 10
	maxStack        = 1 << 18
	maxMarks        = 10_000

	valueCost  = 16
	objectCost = 64
)

// Decoder reads pickles that follow one another in a stream.
type Decoder struct {
	// Persistents lists every reference decoded so far, wherever it stands.
	Persistents []*Persistent

	input
	ahead  input // the same stream, for skimming
	stack  []slot
	marks  []int
	memo   memo
	made   slot // by the current instruction
	memory int64
	before int64 // the memory that earlier pickles keep
}

// NewDecoder reads a stream of size bytes, which it opens twice.
func NewDecoder(open func() io.Reader, size int64) *Decoder {
	return &Decoder{input: newInput(open(), size), ahead: newInput(open(), size)}
}

// Decode reads the next pickle.
func (d *Decoder) Decode() (Value, error) {
	recalled, err := d.ahead.skim()
	if err != nil {
		return nil, err
	}
	d.stack, d.marks, d.memo, d.before = nil, nil, memo{recalled: recalled}, d.memory
	for d.next() {
		d.made = slot{}
		d.step()
		switch {
		case len(d.marks) > maxMarks || len(d.stack) > maxStack:
			d.fail(fmt.Errorf("the pickle's nesting is over the limit of %d open containers, or a tuple over that of %d members", maxMarks, maxStack))
		case d.besideTensors() > memoryFloor:
			d.fail(fmt.Errorf("the pickle expands past the limit of %d bytes in memory beside its tensors", memoryFloor))
		}
	}
	result := d.pop()
	return result, d.err
}

func (d *Decoder) besideTensors() int64 { return d.memory - memoryPerTensor*int64(len(d.Persistents)) }

// crowded reports whether the current pickle has taken a good part of the memory that is allowed.
func (d *Decoder) crowded() bool { return d.besideTensors()-d.before > memoryFloor/4 }

func (d *Decoder) step() {
	switch d.op {
	case opProto, opFrame:
	case opMark:
		d.marks = append(d.marks, len(d.stack))
	case opPop:
		if len(d.marks) > 0 && d.floor() == len(d.stack) {
			d.popToMark()
		} else {
			d.pop()
		}
	case opPopMark:
		d.popToMark()
	case opDup:
		d.pushShared(d.share())

	case opBinPut, opLongBinPut:
		d.remember(d.number)
	case opMemoize:
		d.remember(d.memo.puts)
	case opBinGet, opLongBinGet:
		d.recall(d.number)

	case opAppend, opAppends, opAddItems:
		items := d.members(opAppend, 1)
		d.change(func(o *Object) { d.appendItems(o, items) })
	case opSetItem, opSetItems:
		items := d.members(opSetItem, 2)
		d.change(func(o *Object) { d.setItems(o, items) })
	case opBuild:
		state := d.pop()
		if o, ok := d.top().value.(*Object); ok && o.Call != nil {
			d.change(func(o *Object) { o.Call.State = state })
		}
	default:
		d.push(d.construct())
	}
}

// members pops n values if the instruction is the one that adds a single member, and otherwise all since the mark.
func (d *Decoder) members(single byte, n int) []slot {
	if d.op == single {
		return d.popN(n)
	}
	return d.popToMark()
}

// construct carries out an instruction that makes one value.
func (d *Decoder) construct() Value {
	switch d.op {
	case opNewTrue, opNewFalse:
		return d.op == opNewTrue
	case opBinInt1, opBinInt2:
		return int64(d.number)
	case opBinInt:
		return int64(int32(d.number))
	case opInt: // Python 2 writes this at any protocol for an int beyond 32 bits.
		n, err := strconv.ParseInt(string(d.data), 10, 64)
		d.corrupt(err)
		return n
	case opLong1, opLong4:
		return d.long()
	case opBinFloat:
		return math.Float64frombits(bits.ReverseBytes64(d.number))
	case opShortUnicode, opShortBinString, opShortBinBytes, opBinUnicode, opBinString, opBinBytes,
		opBinUnicode8, opBinBytes8, opByteArray8:
		d.charge(valueCost + len(d.data))
		return d.text()

	case opEmptyTuple:
		return Tuple(nil)
	case opTuple1, opTuple2, opTuple3:
		return d.tuple(d.popN(int(d.op-opTuple1) + 1))
	case opTuple:
		return d.tuple(d.popToMark())
	case opEmptyList, opEmptyDict, opEmptySet:
		return d.object(nil)
	case opList, opFrozenSet:
		o := d.object(nil)
		d.appendItems(o, d.popToMark())
		return o
	case opDict:
		o := d.object(nil)
		d.setItems(o, d.popToMark())
		return o
	case opBinPersID:
		d.charge(objectCost)
		reference := &Persistent{d.pop()}
		d.made.stores = true
		d.Persistents = append(d.Persistents, reference)
		return reference

	case opGlobal:
		d.charge(valueCost + len(d.data))
		return Global(d.data)
	case opStackGlobal:
		name, _ := d.pop().(string)
		module, _ := d.pop().(string)
		d.charge(valueCost + len(module) + len(name))
		return Global(module + "." + name)
	case opExt1, opExt2, opExt4:
		return Global(fmt.Sprint("extension ", d.number))
	case opNewObjEx:
		d.pop() // keyword arguments
		fallthrough
	case opReduce, opNewObj:
		args, _ := d.pop().(Tuple)
		return d.object(&Call{Func: d.pop(), Args: args, New: d.op != opReduce})
	case opInst:
		return d.object(&Call{Func: Global(d.data), Args: d.tuple(d.popToMark())})
	case opObj:
		if items := d.tuple(d.popToMark()); len(items) > 0 {
			return d.object(&Call{Func: items[0], Args: items[1:]})
		}
		d.corrupt(errUnderflow)
	}
	return nil // opNone
}
