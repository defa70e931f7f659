package hub

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

type statusError int

func (s statusError) Error() string {
	return fmt.Sprintf("HTTP %d %s", int(s), http.StatusText(int(s)))
}

// refuses reports whether the model is unknown or private, which the hub does not tell apart.
func (s statusError) refuses() bool {
	return s == http.StatusUnauthorized || s == http.StatusForbidden || s == http.StatusNotFound
}

func (r *Repository) request(ctx context.Context, method, revision, file string) (*http.Response, error) {
	address := r.endpoint + "/" + r.name + "/resolve/" + url.PathEscape(revision) + "/" + (&url.URL{Path: file}).EscapedPath()
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	if r.token != "" {
		request.Header.Set("Authorization", "Bearer "+r.token) // net/http drops it on a redirect to another domain
	}
	response, err := http.DefaultClient.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // The address may be a long signed one.
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode != http.StatusOK {
		response.Body.Close()
		return nil, statusError(response.StatusCode)
	}
	return response, nil
}

// header looks through redirects too: the hub describes a large file and then points to another server.
func header(response *http.Response, name string) string {
	for ; response != nil; response = response.Request.Response {
		if value := response.Header.Get(name); value != "" {
			return strings.Trim(value, `"`)
		}
	}
	return ""
}

func (r *Repository) askForCommit(ctx context.Context, revision string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, r.checkTimeout)
	defer cancel()
	response, err := r.request(ctx, http.MethodHead, revision, "config.json")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	commit := header(response, "X-Repo-Commit")
	if !commitHash.MatchString(commit) {
		return "", errors.New("the answer names no commit, so it may come from a proxy or a login page")
	}
	return commit, nil
}

func (r *Repository) download(ctx context.Context, file, path string) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stall := time.AfterFunc(r.stallTimeout, func() {
		cancel(fmt.Errorf("nothing arrived for %v, the limit that HF_HUB_DOWNLOAD_TIMEOUT sets", r.stallTimeout))
	})
	defer stall.Stop()
	response, err := r.request(ctx, http.MethodGet, r.commit, file)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	line := &progressLine{w: r.progress, file: file, total: response.ContentLength}
	defer line.clear()
	body := &checkedReader{from: response.Body, sum: sha256.New(), want: header(response, "X-Linked-Etag"), arrived: func(n int) {
		stall.Reset(r.stallTimeout)
		line.add(n)
	}}
	if err := Write(path, body); err != nil {
		return cmp.Or(context.Cause(ctx), body.failure, err)
	}
	return nil
}

// checkedReader fails at the end unless the content has the SHA-256 that the hub gives for large files.
type checkedReader struct {
	from    io.Reader
	sum     hash.Hash
	want    string
	arrived func(bytes int)
	failure error
}

func (c *checkedReader) Read(p []byte) (int, error) {
	n, err := c.from.Read(p)
	c.sum.Write(p[:n])
	c.arrived(n)
	if errors.Is(err, io.EOF) && len(c.want) == 2*sha256.Size && hex.EncodeToString(c.sum.Sum(nil)) != c.want {
		err = errors.New("it arrived damaged: its SHA-256 is not the one that the hub gives")
	}
	if !errors.Is(err, io.EOF) {
		c.failure = err
	}
	return n, err
}
