package doctor

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"
)

// patience is how long one answer may take, even with a kernel to compile or under a sanitizer.
const patience = 2 * time.Minute

// A worker is a process that runs Work. It starts at the first request, and anew after a failure.
type worker struct {
	command, env []string

	process  *exec.Cmd
	requests io.WriteCloser
	answers  *json.Decoder
	stderr   bytes.Buffer
}

func (w *worker) start() error {
	process := exec.Command(w.command[0], w.command[1:]...)
	process.Env = append(os.Environ(), w.env...)
	w.stderr.Reset()
	process.Stderr, process.WaitDelay = &w.stderr, time.Second
	requests, inErr := process.StdinPipe()
	answers, outErr := process.StdoutPipe()
	if err := errors.Join(inErr, outErr, process.Start()); err != nil {
		return err
	}
	w.process, w.requests, w.answers = process, requests, json.NewDecoder(answers)
	return nil
}

func (w *worker) ask(r request) (a answer, err error) {
	if w.process == nil {
		if err := w.start(); err != nil {
			return a, err
		}
	}
	timer := w.killAfter(patience)
	if err = json.NewEncoder(w.requests).Encode(r); err == nil {
		err = w.answers.Decode(&a)
	}
	inTime := timer.Stop()
	if inTime && err == nil && a.Err == "" {
		return a, nil
	}

	cause, state := a.Err, w.stop()
	if !inTime {
		cause = fmt.Sprint("no answer in ", patience)
	} else if err != nil {
		cause = fmt.Sprintf("the process gave no answer (%v) and ended with %v", err, state)
	}
	// A crash is named in its first line.
	if said, _, _ := strings.Cut(strings.TrimSpace(w.stderr.String()), "\n"); said != "" {
		cause += "\n\tIt wrote: " + said
	}
	return a, errors.New(cause)
}

// stop lets the process end by itself if it will, so that a sanitizer sees it out.
func (w *worker) stop() *os.ProcessState {
	process := w.process
	if process == nil {
		return nil
	}
	defer w.killAfter(10 * time.Second).Stop()
	_ = w.requests.Close()
	_ = process.Wait()
	w.process = nil
	return process.ProcessState
}

func (w *worker) killAfter(d time.Duration) *time.Timer {
	process := w.process.Process
	return time.AfterFunc(d, func() { _ = process.Kill() })
}
