// Package vision has the float32 kernels for channels-last images: convolution, max pooling and
// batch norm. It also convolves in float64. The kernels use all cores, and their results do not
// depend on GOMAXPROCS.
package vision

// Images are pixels in row-major order, each a run of channels. None of the sizes is zero.
type Images struct {
	Data                           []float32
	Count, Height, Width, Channels int
	// Pitch is the distance between pixels. It exceeds Channels for one group of a
	// convolution's channels.
	Pitch int
}

// pixel returns the data from a pixel on.
func (m Images) pixel(image, row, column int) []float32 {
	return m.Data[((image*m.Height+row)*m.Width+column)*m.Pitch:]
}

func (m Images) pixels() int { return m.Count * m.Height * m.Width }

// locate returns where the pixel with a given number lies.
func (m Images) locate(pixel int) (image, row, column int) {
	line := pixel / m.Width
	return line / m.Height, line % m.Height, pixel % m.Width
}

// group returns one of the equal parts of m's channels.
func (m Images) group(index, groups int) Images {
	m.Channels /= groups
	m.Data = m.Data[index*m.Channels:]
	return m
}

// grain is how many elements of cheap work a core takes at a time.
const grain = 1 << 15
