package metrics

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/plotter"
	"gonum.org/v1/plot/plotutil"
	"gonum.org/v1/plot/vg"

	"github.com/strut/strut/state/internal/durable"
)

// A Curve is a named series of values, one for each of its steps.
type Curve struct {
	Name   string
	Steps  []int
	Values []float64
}

// fewPoints is how many a curve may have and still get a mark on each.
const fewPoints = 30

// Plot draws curves over their steps into a file whose extension names its format: .png,
// .svg or .pdf. Values that are not finite in float32 are left out. Only an SVG shows letters
// beyond Latin, Greek and Cyrillic. On an error, a file that was at path stays as it was.
func Plot(path, quantity string, curves ...Curve) error {
	p := plot.New()
	p.X.Label.Text, p.Y.Label.Text, p.Legend.Top = "step", visible(quantity), true
	p.Add(plotter.NewGrid())
	for i, curve := range curves {
		if len(curve.Steps) != len(curve.Values) {
			return fmt.Errorf("metrics: curve %q has %d steps and %d values", curve.Name, len(curve.Steps), len(curve.Values))
		}
		var points plotter.XYs
		for n, value := range curve.Values {
			if math.Abs(value) <= math.MaxFloat32 {
				points = append(points, plotter.XY{X: float64(curve.Steps[n]), Y: value})
			}
		}
		if len(points) == 0 {
			continue
		}
		line, marks, err := plotter.NewLinePoints(points)
		if err != nil {
			return err
		}
		line.Color = plotutil.DarkColors[i%len(plotutil.DarkColors)]
		marks.Color = line.Color
		p.Add(line)
		if len(points) <= fewPoints {
			p.Add(marks)
		}
		p.Legend.Add(visible(curve.Name), line)
	}
	// gonum cannot divide an axis whose ends differ by no more than rounding.
	if margin := 1e-5 * math.Abs(p.Y.Max); p.Y.Min <= p.Y.Max && p.Y.Max-p.Y.Min < margin {
		p.Y.Min, p.Y.Max = p.Y.Min-margin, p.Y.Max+margin
	}
	if err := save(p, path); err != nil {
		return fmt.Errorf("metrics: plot %s: %w", path, err)
	}
	return nil
}

func save(p *plot.Plot, path string) error {
	format := strings.ToLower(strings.TrimPrefix(filepath.Ext(path), "."))
	picture, err := p.WriterTo(18*vg.Centimeter, 11*vg.Centimeter, format)
	if err != nil {
		return fmt.Errorf("%w; use .png, .svg or .pdf", err)
	}
	return durable.Write(path, func(w io.Writer) error {
		_, err := picture.WriteTo(w)
		return err
	})
}

// visible spells out control characters and stray bytes, which a picture would drop or obey.
func visible(text string) string {
	if !utf8.ValidString(text) || strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsGraphic(r) }) {
		return strconv.QuoteToGraphic(text)
	}
	return text
}
