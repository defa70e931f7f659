package main

import "math"

// A long is an int64.

func init() {
	overRows := func(name string, initial int64, combine func(a, b Vec) Vec) routine {
		return routine{
			signature: name + "LongRows(dst, x []int64, width int)",
			doc:       "is " + name + "Rows for int64.",
			body:      func() { foldEachRow(word(uint64(initial)), combine, same) },
		}
	}
	routines := []routine{
		{signature: "AddLongs(dst, a, b []int64)", doc: "sets dst = a + b.", body: map2(addWords)},
		{signature: "SubLongs(dst, a, b []int64)", doc: "sets dst = a - b.", body: map2(subWords)},
		{signature: "ShiftLongsLeft(dst, a, b []int64)", doc: "sets dst = a << uint64(b).", body: map2(shiftLongLeft)},
		{signature: "ShiftLongsRight(dst, a, b []int64)", doc: "sets dst = a >> uint64(b).", body: map2(shiftLongRight)},
		overRows("sum", 0, addWords),
		overRows("max", math.MinInt64, func(a, b Vec) Vec { return choose(longIsLess(a, b), b, a) }),
		overRows("min", math.MaxInt64, func(a, b Vec) Vec { return choose(longIsLess(a, b), a, b) }),
		{
			signature: "leastMargin(x []int64, low, high int64) float64",
			doc:       "is -1 if any x - low or high - x is negative, after wrapping around, and else 1.",
			body:      leastMargin,
		},
		mixed("Uint8ToInt64(dst []int64, src []uint8)", "widens.",
			func(in ...Vec) Vec { return in[0] }, asLanes, asBytes),
		mixed("Int64ToBool(dst []uint8, src []int64)", "sets dst to 1 where src is not 0, and else to 0.",
			func(in ...Vec) Vec { return oneUnlessZero(in[0]) },
			asBytes, asLanes),
	}
	for i := range routines {
		routines[i].double = true
	}
	generate("simd/longs", routines...)
}

func oneUnlessZero(w Vec) Vec { return shiftRight(or(w, subWords(word(0), w)), 63) }

// shiftEach gives 0 for a count from 64 on, as Go does.
func shiftEach(op vecOp, w, count Vec) Vec {
	return and(target.binary(op, w, count), subWords(oneUnlessZero(shiftRight(count, 6)), word(1)))
}

func shiftLongLeft(a, count Vec) Vec { return shiftEach(opShiftEachLeft, a, count) }

// shiftLongRight flips a negative number before and after, so that it is filled with ones.
func shiftLongRight(a, count Vec) Vec {
	flip := subWords(word(0), shiftRight(a, 63))
	return xor(shiftEach(opShiftEachRight, xor(a, flip), count), flip)
}

// unitWithSignOf is -1 for a word whose top bit is set, and else 1.
func unitWithSignOf(w Vec) Vec { return or(signOf(w), num(1)) }

// longIsLess takes the sign of a - b, or that of a if their signs differ and it may overflow.
func longIsLess(a, b Vec) Mask {
	difference := subWords(a, b)
	return is(unitWithSignOf(xor(difference, and(xor(a, b), xor(difference, a)))), lt, num(0))
}

func leastMargin() {
	signs := variables(4, word(0))
	sweepOperands(len(signs), func(o operands) {
		x, low, high := o.get("x"), o.get("low"), o.get("high")
		margins := o.padded(or(subWords(x, low), subWords(high, x)), word(0))
		assign(signs[o.slot], or(signs[o.slot], margins))
	})
	result(unitWithSignOf(acrossLanes(fold(signs, or), or)))
}
