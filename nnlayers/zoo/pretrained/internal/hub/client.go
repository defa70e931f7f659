package hub

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
)

// A client makes the requests for one model.
type client struct {
	settings
	name     string
	progress io.Writer
}

// metadata is what the hub says of a file.
type metadata struct {
	commit, etag string
	size         int64 // negative if unknown
}

const commitHeader, mostRedirects = "X-Repo-Commit", 20

// An ETag becomes a file's name.
var plainETag = regexp.MustCompile(`^\w[\w.=+-]{0,199}$`)

var errNotTheHub = errors.New(
	"the answer names no commit or no ETag, so it may come from a proxy or a login page")

// redirect keeps the token from any other scheme, host or port. It also ends a HEAD request there
// once the hub has described the file.
func redirect(next *http.Request, via []*http.Request) error {
	if len(via) >= mostRedirects {
		return errors.New("it redirects without end")
	}
	if hub := via[0].URL; next.URL.Scheme == hub.Scheme && next.URL.Host == hub.Host {
		return nil
	}
	next.Header.Del("Authorization")
	if next.Method == http.MethodHead && header(next.Response, commitHeader) != "" {
		return http.ErrUseLastResponse
	}
	return nil
}

// request asks for a file, from the byte offset on.
func (c client) request(
	ctx context.Context, method, revision, file string, offset int64,
) (*http.Response, error) {
	address := fmt.Sprintf("%s/%s/resolve/%s/%s",
		c.endpoint, c.name, url.PathEscape(revision), (&url.URL{Path: file}).EscapedPath())
	request, err := http.NewRequestWithContext(ctx, method, address, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept-Encoding", "identity") // sizes and offsets are those of the file
	if c.token != "" {
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	if offset > 0 {
		request.Header.Set("Range", fmt.Sprintf("bytes=%d-", offset))
	}
	sender := *http.DefaultClient
	sender.CheckRedirect = redirect
	response, err := sender.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		return nil, failure.Err // The address may be a long signed one.
	} else if err != nil {
		return nil, err
	}
	if response.StatusCode >= http.StatusBadRequest {
		response.Body.Close()
		return nil, newStatusError(response)
	}
	return response, nil
}

// header looks through redirects too: the hub describes a file and then points to its content.
func header(response *http.Response, name string) string {
	for ; response != nil; response = response.Request.Response {
		if value := response.Header.Get(name); value != "" {
			return value
		}
	}
	return ""
}

func (c client) describe(ctx context.Context, revision, file string) (metadata, error) {
	late := fmt.Errorf("no answer came in %v, the limit that HF_HUB_ETAG_TIMEOUT sets", c.checkTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, c.checkTimeout, late)
	defer cancel()
	response, err := c.request(ctx, http.MethodHead, revision, file, 0)
	if err != nil {
		return metadata{}, err
	}
	defer response.Body.Close()
	etag := cmp.Or(header(response, "X-Linked-Etag"), header(response, "Etag"))
	etag = strings.Trim(strings.TrimPrefix(etag, "W/"), `"`)
	meta := metadata{commit: header(response, commitHeader), etag: etag, size: -1}
	if !commitHash.MatchString(meta.commit) || !plainETag.MatchString(meta.etag) {
		return metadata{}, errNotTheHub
	}
	if size, err := strconv.ParseInt(header(response, "X-Linked-Size"), 10, 64); err == nil {
		meta.size = size
	} else if response.StatusCode == http.StatusOK {
		meta.size = response.ContentLength
	}
	return meta, nil
}

func (c client) describePatiently(
	ctx context.Context, revision, file string,
) (meta metadata, err error) {
	err = retry(ctx, func() (progressed bool, err error) {
		meta, err = c.describe(ctx, revision, file)
		return false, err
	})
	return meta, err
}
