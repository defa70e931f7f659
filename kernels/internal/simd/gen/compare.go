package main

func init() {
	comparison := func(name, doc string, f func(a, b Vec) Vec) routine {
		return mixed(name+"(dst []uint8, a, b []T)", "sets dst to 1 where "+doc+", and else to 0.",
			func(in ...Vec) Vec { return f(in[0], in[1]) }, asBytes, asLanes, asLanes)
	}
	oneIf := func(r relation) func(a, b Vec) Vec {
		return func(a, b Vec) Vec { return choose(is(a, r, b), word(1), word(0)) }
	}
	choice := func(name, doc string, r relation) routine {
		return routine{
			signature: name + "(dst, a, b, yes, no []T)",
			doc:       "sets dst to yes where " + doc + ", and else to no.",
			body: elementwise(func(in ...Vec) Vec {
				return choose(is(in[0], r, in[1]), in[2], in[3])
			}),
		}
	}
	const doc = "copies the bits of a where holds is 1, and those of b where it is 0."
	where := func(in ...Vec) Vec { return choose(is(in[0], eq, word(0)), in[2], in[1]) }
	generate("simd/compare",
		comparison("Equal", "a = b", oneIf(eq)),
		comparison("NotEqual", "a ≠ b", func(a, b Vec) Vec { return xor(oneIf(eq)(a, b), word(1)) }),
		comparison("Less", "a < b", oneIf(lt)),
		comparison("LessOrEqual", "a ≤ b", oneIf(le)),
		choice("IfEqual", "a = b", eq),
		choice("IfLess", "a < b", lt),
		choice("IfLessOrEqual", "a ≤ b", le),
		mixed("Where(dst []T, holds []uint8, a, b []T)", doc, where,
			asLanes, asBytes, asLanes, asLanes),
		mixed("WhereShorts(dst []uint16, holds []uint8, a, b []uint16)", doc, where,
			asShorts, asBytes, asShorts, asShorts),
	)
}
