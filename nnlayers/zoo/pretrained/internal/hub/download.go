package hub

import (
	"bufio"
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"
)

var (
	errWrongContent = errors.New("it arrived damaged")

	sha256Hash = regexp.MustCompile(`^[0-9a-f]{64}$`) // the ETag of a large file
	webPage    = regexp.MustCompile(`(?i)^\s*<(!doctype html|html)`)
)

// download completes the file partial. It keeps what has arrived for a later run, unless that is
// wrong.
func (c client) download(ctx context.Context, file string, meta metadata, partial string) error {
	out, err := os.OpenFile(partial, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	d := &transfer{client: c, file: file, meta: meta, out: out}
	d.line = progressLine{w: c.progress, file: file, total: meta.size}
	defer d.line.clear()
	if d.line.done, err = out.Seek(0, io.SeekEnd); err == nil {
		err = d.complete(ctx)
	}
	if errors.Is(err, errWrongContent) && d.resumed { // the earlier part may be at fault
		if err = d.restart(); err == nil {
			err = d.complete(ctx)
		}
	}
	err = cmp.Or(err, out.Sync(), out.Close())
	if errors.Is(err, errWrongContent) || err != nil && d.line.done == 0 {
		return errors.Join(err, os.Remove(partial))
	}
	return err
}

// A transfer is one download. Its line counts the bytes in out.
type transfer struct {
	client
	file    string
	meta    metadata
	out     *os.File
	line    progressLine
	resumed bool
}

func (d *transfer) complete(ctx context.Context) error {
	furthest := d.line.done
	err := retry(ctx, func() (progressed bool, err error) {
		d.resumed = d.resumed || d.line.done > 0
		if d.meta.size < 0 || d.line.done < d.meta.size {
			err = d.receive(ctx)
		}
		progressed, furthest = d.line.done > furthest, max(furthest, d.line.done)
		return progressed, err
	})
	if err != nil {
		return err
	}
	return d.verify()
}

func (d *transfer) restart() error {
	d.line.done = 0
	_, err := d.out.Seek(0, io.SeekStart)
	return cmp.Or(err, d.out.Truncate(0))
}

// receive asks for the rest of the file, once.
func (d *transfer) receive(ctx context.Context) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(d.stallTimeout, func() {
		cancel(fmt.Errorf("nothing arrived for %v, the limit that HF_HUB_DOWNLOAD_TIMEOUT sets",
			d.stallTimeout))
	})
	defer stall.Stop()
	response, err := d.request(ctx, http.MethodGet, d.meta.commit, d.file, d.line.done)
	if s, ok := errors.AsType[*statusError](err); ok &&
		s.status == http.StatusRequestedRangeNotSatisfiable {
		return fmt.Errorf("%w: %w", errWrongContent, err)
	} else if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := d.accept(response)
	if err != nil {
		return err
	}
	_, err = io.Copy(writerFunc(func(p []byte) (int, error) {
		n, err := d.out.Write(p)
		stall.Reset(d.stallTimeout)
		d.line.add(n)
		return n, err
	}), body)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if d.line.done < d.meta.size && response.ContentLength < 0 {
		return io.ErrUnexpectedEOF
	}
	return nil
}

// accept returns the response's bytes, and makes out ready for them.
func (d *transfer) accept(response *http.Response) (io.Reader, error) {
	body := bufio.NewReader(response.Body)
	switch response.StatusCode {
	case http.StatusPartialContent:
		part := response.Header.Get("Content-Range")
		if !strings.HasPrefix(part, fmt.Sprintf("bytes %d-", d.line.done)) {
			return nil, fmt.Errorf("%w: the server sent the wrong part, %q", errWrongContent, part)
		}
	case http.StatusOK:
		start, _ := body.Peek(32) // a short file gives less, and an error comes again
		isPage := webPage.Match(start) ||
			strings.HasPrefix(response.Header.Get("Content-Type"), "text/html")
		if isPage && !slices.Contains([]string{".html", ".htm", ".md"}, path.Ext(d.file)) {
			return nil, fmt.Errorf("%w: it is a web page, perhaps a proxy's", errWrongContent)
		}
		if err := d.restart(); err != nil {
			return nil, err
		}
	default:
		return nil, newStatusError(response)
	}
	if d.meta.size < 0 {
		return body, nil
	}
	return io.LimitReader(body, d.meta.size-d.line.done+1), nil // one more shows an excess
}

func (d *transfer) verify() error {
	if d.meta.size >= 0 && d.line.done != d.meta.size {
		return fmt.Errorf("%w: it does not have the %d bytes that the hub gives",
			errWrongContent, d.meta.size)
	}
	if !sha256Hash.MatchString(d.meta.etag) {
		return nil
	}
	sum := sha256.New()
	if _, err := io.Copy(sum, io.NewSectionReader(d.out, 0, d.line.done)); err != nil {
		return err
	}
	if hex.EncodeToString(sum.Sum(nil)) != d.meta.etag {
		return fmt.Errorf("%w: its SHA-256 is not the one that the hub gives", errWrongContent)
	}
	return nil
}

type writerFunc func(p []byte) (int, error)

func (w writerFunc) Write(p []byte) (int, error) { return w(p) }
