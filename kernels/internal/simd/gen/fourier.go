package main

import (
	"fmt"
	"math"
)

func init() {
	routines := []routine{{
		signature: "untangle(twiddles, dst, src []T, rows, run int, sign, scale T)",
		doc: "mixes each row k of src with the conjugate of row rows-k, for half as many twiddles as\n" +
			"there are numbers in twiddles. See untangleGo.",
		body: untangle,
	}}
	for _, radix := range []int{1, 2, 3, 4, 5, 7, 8} {
		routines = append(routines, routine{
			signature: fmt.Sprintf("stage%d(twiddles, dst, src []T, gap, run int, sign T)", radix),
			doc:       fmt.Sprintf("is stageGo for radix %d.", radix),
			body:      func() { fourierStage(radix) },
		})
	}
	generate("fourier/stages", routines...)
}

func turnerBySign() turner { return turner{xor(realSigns(), signOf(floatArg("sign")))} }

// transform gives out the discrete Fourier transform of a few vectors, in any order.
func (t turner) transform(x []Vec, out func(k int, v Vec)) {
	n, half := len(x), len(x)/2
	if n == 1 {
		out(0, x[0])
		return
	}
	sums, differences := make([]Vec, half), make([]Vec, half)
	if n%2 == 0 {
		for j := range half {
			sums[j], differences[j] = add(x[j], x[j+half]), t.byRoot(sub(x[j], x[j+half]), j, n)
		}
		t.transform(sums, func(k int, v Vec) { out(2*k, v) })
		t.transform(differences, func(k int, v Vec) { out(2*k+1, v) })
		return
	}
	// Outputs k and n-k share their cosines, and have opposite sines.
	total := x[0]
	for j := range half {
		sums[j], differences[j] = add(x[1+j], x[n-1-j]), t.turn(sub(x[1+j], x[n-1-j]))
		total = add(total, sums[j])
	}
	out(0, total)
	for k := 1; k <= half; k++ {
		even, odd := x[0], Vec{}
		for j := range half {
			sin, cos := math.Sincos(2 * math.Pi * float64((1+j)*k%n) / float64(n))
			if even = fma(sums[j], num(cos), even); j == 0 {
				odd = mul(differences[j], num(sin))
			} else {
				odd = fma(differences[j], num(sin), odd)
			}
		}
		out(k, add(even, odd))
		out(n-k, sub(even, odd))
	}
}

// byRoot turns v by j/n of a circle, which is 0 to 3 eighths.
func (t turner) byRoot(v Vec, j, n int) Vec {
	switch 8 * j / n {
	case 1:
		return mul(add(t.turn(v), v), num(math.Sqrt2/2))
	case 2:
		return t.turn(v)
	case 3:
		return mul(sub(t.turn(v), v), num(math.Sqrt2/2))
	}
	return v
}

// byTwiddle turns v by the angle whose cosine and sine lie at twiddle.
func (t turner) byTwiddle(v Vec, twiddle Addr) Vec {
	return fma(t.turn(v), broadcast(twiddle.plus(laneBytes())), mul(v, broadcast(twiddle)))
}

func fourierStage(radix int) {
	t, twiddles, dst, src := turnerBySign(), pointer("twiddles"), pointer("dst"), pointer("src")
	gap, runBytes := strideArg("gap"), strideArg("run")
	countDown(length("twiddles"), 2*radix, func() {
		sweep(intArg("run"), 1, func(s Step) {
			x, from := make([]Vec, radix), copyInt(src)
			for j := range x {
				x[j] = s.load(from)
				from.add(gap)
			}
			to, row := copyInt(dst), 0
			t.transform(x, func(k int, v Vec) {
				for ; row < k; row++ {
					to.add(runBytes)
				}
				for ; row > k; row-- {
					to.sub(runBytes)
				}
				s.store(to, t.byTwiddle(v, at(twiddles, 2*k*laneBytes())))
			})
		})
		twiddles.add(imm(2 * radix * laneBytes()))
		src.add(runBytes)
		for range radix {
			dst.add(runBytes)
		}
	})
}

func untangle() {
	t, imaginarySigns, scale := turnerBySign(), negate(realSigns()), floatArg("scale")
	twiddles, dst, src, runBytes := pointer("twiddles"), pointer("dst"), pointer("src"), strideArg("run")
	mirror := copyInt(src)
	countDown(intArg("rows"), 1, func() { mirror.add(runBytes) })
	countDown(length("twiddles"), 2, func() {
		sweep(intArg("run"), 1, func(s Step) {
			u, v := s.load(src), xor(s.load(mirror), imaginarySigns)
			s.store(dst, mul(add(add(u, v), t.byTwiddle(t.turn(sub(u, v)), at(twiddles, 0))), scale))
		})
		twiddles.add(imm(2 * laneBytes()))
		dst.add(runBytes)
		src.add(runBytes)
		mirror.sub(runBytes)
	})
}
