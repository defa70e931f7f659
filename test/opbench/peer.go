package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"strings"
)

// A peerTime is a line that peer.py prints, and a line of the cache.
type peerTime struct {
	Call    string
	Seconds float64 // zero if PyTorch has no such kernel, or no gradient
}

// peerTimes returns PyTorch's seconds for each call. It keeps no more of the cache, which would
// slow every collection down.
func (c *command) peerTimes(calls []call) ([]float64, error) {
	known, err := c.timesByKey(calls)
	seconds := make([]float64, len(calls))
	for i, call := range calls {
		seconds[i] = known[call.key()]
	}
	return seconds, err
}

func (c *command) timesByKey(calls []call) (map[string]float64, error) {
	times := map[string]float64{}
	cached, err := os.ReadFile(c.Cache)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	if err := readTimes(cached, times); err != nil {
		return nil, fmt.Errorf("%s: %w", c.Cache, err)
	}
	var missing strings.Builder
	for _, call := range calls {
		if _, known := times[call.key()]; !known {
			fmt.Fprintln(&missing, call.key())
		}
	}
	if missing.Len() == 0 {
		return times, nil
	}
	cache, err := os.OpenFile(cmp.Or(c.Cache, os.DevNull), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return nil, err
	}
	defer cache.Close()
	var measured bytes.Buffer
	peer := exec.Command(c.Against, c.Peer, fmt.Sprint(c.Budget.Seconds()))
	peer.Stdin, peer.Stderr = strings.NewReader(missing.String()), os.Stderr
	peer.Stdout = io.MultiWriter(&measured, cache)
	if err := peer.Run(); err != nil {
		return nil, fmt.Errorf("%v: %w", peer, err)
	}
	return times, readTimes(measured.Bytes(), times)
}

func readTimes(text []byte, times map[string]float64) error {
	for line := range bytes.Lines(text) {
		var t peerTime
		if err := json.Unmarshal(line, &t); err != nil {
			return err
		}
		times[t.Call] = t.Seconds
	}
	return nil
}
