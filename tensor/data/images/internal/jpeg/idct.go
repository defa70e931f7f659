package jpeg

// samples dequantizes each block and inverts its cosine transform. As in libjpeg, the columns
// go first and keep two fractional bits.
func (c *component) samples() []uint8 {
	out, width := make([]uint8, 64*len(c.blocks)), 8*c.stride
	for i := range c.blocks {
		b, corner := &c.blocks[i], out[i/c.stride*8*width+i%c.stride*8:]
		var rows [8][8]int32
		var line [8]int32
		for x := range 8 {
			for y := range line {
				line[y] = int32(b[8*y+x]) * c.steps[8*y+x]
			}
			inverseDCT(&line, fractionBits-2)
			for y, v := range line {
				rows[y][x] = v
			}
		}
		for y := range rows {
			inverseDCT(&rows[y], fractionBits+2+3) // the two passes also scale by 8
			target := (*[8]uint8)(corner[y*width:])
			for x, v := range rows[y] {
				target[x] = uint8(min(max(v+128, 0), 255))
			}
		}
	}
	return out
}

const fractionBits = 13

// inverseDCT is Loeffler, Ligtenberg and Moschytz's factorization, in place. Its constants
// are sums of sqrt(2) cos(k pi/16), with fractionBits; the results lose shift bits.
func inverseDCT(v *[8]int32, shift uint) {
	shift &= 31
	half := int32(1) << shift >> 1
	sum, difference := (v[0]+v[4])<<fractionBits+half, (v[0]-v[4])<<fractionBits+half
	shared := (v[2] + v[6]) * 4433
	outer, inner := shared+v[2]*6270, shared-v[6]*15137
	even0, even1, even2, even3 := sum+outer, difference+inner, difference-inner, sum-outer

	all := (v[1] + v[3] + v[5] + v[7]) * 9633
	of17, of35 := (v[1]+v[7])*-7373, (v[3]+v[5])*-20995
	of37, of15 := all-(v[3]+v[7])*16069, all-(v[1]+v[5])*3196
	odd0, odd1 := v[1]*12299+of17+of15, v[3]*25172+of35+of37
	odd2, odd3 := v[5]*16819+of35+of15, v[7]*2446+of17+of37

	v[0], v[7] = (even0+odd0)>>shift, (even0-odd0)>>shift
	v[1], v[6] = (even1+odd1)>>shift, (even1-odd1)>>shift
	v[2], v[5] = (even2+odd2)>>shift, (even2-odd2)>>shift
	v[3], v[4] = (even3+odd3)>>shift, (even3-odd3)>>shift
}
