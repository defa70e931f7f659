package hub

import (
	"fmt"
	"io"
	"time"
)

// progressLine shows one download. It ignores write errors: a broken display must not end it.
type progressLine struct {
	w           io.Writer
	file        string
	done, total int64 // the total is negative if the server does not give it
	drawn       time.Time
	width       int
}

func (p *progressLine) add(bytes int) {
	p.done += int64(bytes)
	if time.Since(p.drawn) < 200*time.Millisecond {
		return
	}
	line := fmt.Sprintf("%q %.1f MB", p.file, float64(p.done)/1e6)
	if p.total > 0 {
		line += fmt.Sprintf(" of %.1f MB, %d%%", float64(p.total)/1e6, 100*p.done/p.total)
	}
	p.drawn, p.width = time.Now(), len(line)
	_, _ = fmt.Fprint(p.w, "\r", line)
}

func (p *progressLine) clear() { _, _ = fmt.Fprintf(p.w, "\r%*s\r", p.width, "") }
