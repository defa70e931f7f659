package hub

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/gofrs/flock"

	"github.com/strut/strut/internal/expect"
)

const config, weights, optional = "config.json", "model.safetensors", "optional.json"

func init() { firstWait = time.Microsecond }

// A fault answers a request in the mock's place, or returns false.
type fault func(w http.ResponseWriter, r *http.Request) bool

// mock is a hub with one model, a/b.
type mock struct {
	*httptest.Server
	t     *testing.T
	cache cache

	mutex    sync.Mutex
	commit   string
	files    map[string]string
	fault    fault
	requests []string // such as "GET config.json bytes=5-"
}

func newMock(t *testing.T) *mock {
	m := &mock{t: t, commit: strings.Repeat("a", 40)}
	m.files = map[string]string{config: "{}", weights: strings.Repeat("0123456789", 10)}
	m.Server = httptest.NewServer(m)
	t.Cleanup(m.Close)
	for _, setting := range os.Environ() {
		name, _, _ := strings.Cut(setting, "=")
		if strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	m.cache = cache{filepath.Join(home, "hub"), "models--a--b"}
	t.Setenv("TRANSFORMERS_OFFLINE", "")
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_ENDPOINT", m.URL)
	return m
}

func etagOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func (m *mock) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	file := filepath.Base(r.URL.Path)
	m.requests = append(m.requests, strings.TrimSpace(r.Method+" "+file+" "+r.Header.Get("Range")))
	if m.fault != nil && m.fault(w, r) {
		return
	}
	w.Header().Set(commitHeader, m.commit)
	content, ok := m.files[file]
	if !ok {
		w.Header().Set("X-Error-Code", entryNotFound)
		w.WriteHeader(http.StatusNotFound)
		return
	}
	w.Header().Set("Etag", `"`+etagOf(content)+`"`)
	http.ServeContent(w, r, file, time.Time{}, strings.NewReader(content))
}

// change edits the mock, and returns the requests since the last change.
func (m *mock) change(edit func()) (requests []string) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	edit()
	requests, m.requests = m.requests, nil
	return requests
}

func (m *mock) fail(f fault) { m.change(func() { m.fault = f }) }

func (m *mock) expectRequests(want ...string) {
	m.t.Helper()
	if got := m.change(func() {}); !slices.Equal(got, want) {
		m.t.Errorf("the requests are %q, want %q", got, want)
	}
}

// read returns the files joined, with "-" for one that does not exist.
func (m *mock) read(files ...string) (text string, err error) {
	model := Model{Name: "a/b", Revision: "main", Likely: []string{config}, Progress: io.Discard}
	err = model.Use(m.t.Context(), func(r *Repository) error {
		text = ""
		for _, file := range files {
			content := []byte("-")
			path, err := r.Path(m.t.Context(), file)
			if err == nil {
				content, err = os.ReadFile(path)
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			text += string(content)
		}
		return nil
	})
	return text, err
}

func (m *mock) expect(want string, files ...string) {
	m.t.Helper()
	if got, err := m.read(files...); err != nil || got != want {
		m.t.Errorf("%v: got %q and %v, want %q", files, got, err, want)
	}
}

func (m *mock) expectError(file string, phrases ...string) {
	m.t.Helper()
	_, err := m.read(file)
	expect.Error(m.t, err, phrases...)
}

// on answers the first count requests that begin with request, such as "GET config.json".
func on(request string, count int, answer http.HandlerFunc) fault {
	return func(w http.ResponseWriter, r *http.Request) bool {
		if count == 0 || !strings.HasPrefix(r.Method+" "+filepath.Base(r.URL.Path), request) {
			return false
		}
		count--
		answer(w, r)
		return true
	}
}

const always = -1

func status(code int, headers ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for pair := range slices.Chunk(headers, 2) {
			w.Header().Set(pair[0], pair[1])
		}
		w.WriteHeader(code)
	}
}

func body(text string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, text) }
}

func TestCachedModelTakesOneRequest(t *testing.T) {
	m := newMock(t)
	m.expect("{}-", config, optional)
	m.expectRequests("HEAD config.json", "GET config.json", "HEAD optional.json")
	m.expect("{}-", config, optional)
	m.expectRequests("HEAD config.json")
	if !exists(m.cache.path(blobs, etagOf("{}"))) || !exists(m.cache.path(noExist, m.commit, optional)) {
		t.Error("the cache is not laid out as Python's")
	}
}

func TestOffline(t *testing.T) {
	for _, variable := range []string{"HF_HUB_OFFLINE", "TRANSFORMERS_OFFLINE"} {
		m := newMock(t)
		m.expect("{}-", config, optional)
		m.fail(nil)
		t.Setenv(variable, "1")
		m.expect("{}-", config, optional)
		m.expectError("other.json", "other.json is not in the cache", variable+" is set")
		const listing = `{"format_version": 1, "files": {"model.safetensors": {"size": 100}}}`
		m.cache.note(listing, trees, m.commit+".json")
		m.expect("-", "other.json")
		m.expectError(weights, "is not in the cache")
		m.expectRequests()
	}
}

func TestSnapshotOfPlainFiles(t *testing.T) {
	m := newMock(t)
	m.cache.note(m.commit, refs, "main")
	m.cache.note("{}", snapshots, m.commit, config)
	m.expect("{}", config)
	m.expectRequests("HEAD config.json")
}

func TestStray404(t *testing.T) {
	m := newMock(t)
	m.fail(on("HEAD "+weights, 1, status(http.StatusNotFound)))
	m.expect(m.files[weights], weights)

	m.change(func() { m.files[optional] = "[]" })
	m.fail(on("HEAD "+optional, always, status(http.StatusNotFound))) // as a mirror says it
	m.expect("-", optional)
	t.Setenv("HF_HUB_OFFLINE", "1")
	m.expect("-", optional)
	t.Setenv("HF_HUB_OFFLINE", "")
	m.fail(on("GET "+optional, 1, status(http.StatusNotFound)))
	m.expectError(optional, "404")
	m.expect("[]", optional)
}

func TestWrongContentIsNotCached(t *testing.T) {
	for phrase, answer := range map[string]http.HandlerFunc{
		"web page":      body("<!DOCTYPE html><p>Sign in"),
		"SHA-256":       body("[]"),
		"the 2 bytes":   body("{} and more"),
		"HTTP 503":      status(http.StatusServiceUnavailable),
		"nothing arriv": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		m := newMock(t)
		if phrase == "nothing arriv" {
			t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "0.005")
		}
		m.fail(on("GET", always, answer))
		m.expectError(config, phrase)
		if left, _ := os.ReadDir(m.cache.path(blobs)); len(left) > 0 {
			t.Errorf("%s: the cache holds %v", phrase, left)
		}
		t.Setenv("HF_HUB_DOWNLOAD_TIMEOUT", "")
		m.fail(nil)
		m.expect("{}", config)
	}
}

func TestLoginPageIsNotTheHub(t *testing.T) {
	m, page := newMock(t), on("", always, body("<html>"))
	m.fail(page)
	m.expectError(config, "login page")
	m.fail(nil)
	m.expect("{}", config)
	m.fail(page)
	m.expect("{}", config)
	m.expectError(optional, "is not in the cache", "login page")
}

func TestETagCannotLeaveTheCache(t *testing.T) {
	m := newMock(t)
	m.fail(on("HEAD", always, status(http.StatusOK, commitHeader, m.commit, "Etag", `"../../x"`)))
	m.expectError(config, "no ETag")
}

func TestUpdates(t *testing.T) {
	m := newMock(t)
	old := m.files[weights]
	m.expect("{}"+old, config, weights)
	m.change(func() { m.commit, m.files[config] = strings.Repeat("b", 40), "{ }" })
	m.expect("{ }"+old, config, weights)
	m.expectRequests("HEAD config.json", "GET config.json", "HEAD model.safetensors")

	m.change(func() { m.commit, m.files[weights] = strings.Repeat("c", 40), "new" })
	m.fail(on("GET "+weights, always, status(http.StatusInternalServerError)))
	m.expectError(weights, "500")
	m.expectError(config, "update failed", "500") // as the tokenizer, which must not get ahead
	t.Setenv("HF_HUB_OFFLINE", "1")
	m.expect("{ }"+old, config, weights)
}

func TestFilesMoveToANewCommitTogether(t *testing.T) {
	const tokenizer = "tokenizer.json"
	for _, first := range []string{tokenizer, weights} {
		m := newMock(t)
		m.change(func() { m.files[tokenizer], m.files[weights] = "old", "old" })
		m.expect("oldold-", tokenizer, weights, optional)
		m.change(func() {
			m.commit, m.files[tokenizer], m.files[weights] = strings.Repeat("b", 40), "new", "new"
		})
		m.expect("new", first)
		t.Setenv("HF_HUB_OFFLINE", "1")
		m.expect("new-", tokenizer, optional)
		m.expect("new", weights)
	}
}

func TestRetries(t *testing.T) {
	hangUp := func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }
	limited := status(http.StatusTooManyRequests, "Retry-After", "0")
	for _, answer := range []http.HandlerFunc{status(http.StatusBadGateway), limited, hangUp} {
		for _, request := range []string{"HEAD " + config, "HEAD " + weights, "GET " + weights} {
			m := newMock(t)
			m.fail(on(request, mostRetries, answer))
			m.expect(m.files[weights], weights)
		}
	}
	m := newMock(t)
	m.fail(on("", always, limited))
	m.expectError(config, "429")
	m.expectRequests(slices.Repeat([]string{"HEAD config.json"}, 1+mostRetries)...)
}

// cutShort sends ten bytes of the weights, and then hangs up.
func (m *mock) cutShort(w http.ResponseWriter, r *http.Request) {
	whole := httptest.NewRecorder()
	http.ServeContent(whole, r, weights, time.Time{}, strings.NewReader(m.files[weights]))
	for name, values := range whole.Header() {
		w.Header()[name] = values
	}
	w.WriteHeader(whole.Code)
	_, _ = w.Write(whole.Body.Next(10))
}

func TestResumes(t *testing.T) {
	m := newMock(t)
	m.fail(on("GET", always, m.cutShort))
	m.expect(m.files[weights], weights)
	if requests := m.change(func() {}); requests[len(requests)-1] != "GET "+weights+" bytes=90-" {
		t.Errorf("the requests are %q", requests)
	}

	const rest = "GET " + weights + " bytes=4-"
	for earlier, want := range map[string][]string{"0123": {rest}, "oops": {rest, "GET " + weights}} {
		m := newMock(t)
		m.cache.note(earlier, blobs, etagOf(m.files[weights])+".incomplete")
		m.expect(m.files[weights], weights)
		m.expectRequests(append([]string{"HEAD " + config, "HEAD " + weights}, want...)...)
	}

	m = newMock(t)
	m.cache.note("0123", blobs, etagOf(m.files[weights])+".incomplete")
	m.fail(on("GET", 1, body(m.files[weights]))) // a server that knows no ranges
	m.expect(m.files[weights], weights)
}

func TestManyLoadsDownloadOnce(t *testing.T) {
	m := newMock(t)
	var group sync.WaitGroup
	for range 6 {
		group.Go(func() { m.expect("{}", config) })
	}
	group.Wait()
	if requests := strings.Join(m.change(func() {}), ","); strings.Count(requests, "GET") != 1 {
		t.Errorf("the requests are %s", requests)
	}
}

func TestAHeldLockIsRespected(t *testing.T) {
	m := newMock(t)
	folder := filepath.Join(m.cache.root, ".locks", "models--a--b")
	expect.NoError(t, os.MkdirAll(folder, 0o777))
	lock := flock.New(filepath.Join(folder, "etag.lock"))
	expect.NoError(t, lock.Lock())
	defer lock.Close()
	ctx, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	fetch := func(string) error { return errors.New("fetched without the lock") }
	err := m.cache.add(ctx, "etag", m.cache.path(snapshots, m.commit, config), false, fetch)
	expect.ErrorIs(t, err, context.DeadlineExceeded)
}

func TestDeletedBlobIsFetchedAgain(t *testing.T) {
	for _, noSymlinks := range []string{"", "1"} {
		m := newMock(t)
		t.Setenv("HF_HUB_DISABLE_SYMLINKS", noSymlinks)
		m.expect("{}", config)
		expect.NoError(t, os.RemoveAll(m.cache.path(blobs)))
		m.expect("{}", config)
	}
}

func TestTokenGoesOnlyToTheHub(t *testing.T) {
	m := newMock(t)
	store := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "" {
			t.Error("the token reached another port")
		}
		body("{}")(w, r)
	}))
	defer store.Close()
	var tokens bytes.Buffer
	m.fail(on("", always, func(w http.ResponseWriter, r *http.Request) {
		tokens.WriteString(r.Header.Get("Authorization") + ";")
		status(http.StatusFound, "Location", store.URL, commitHeader, m.commit,
			"X-Linked-Etag", etagOf("{}"), "X-Linked-Size", "2")(w, r)
	}))
	t.Setenv("HF_TOKEN", "made-up\n")
	m.expect("{}", config)
	t.Setenv("HF_HUB_DISABLE_IMPLICIT_TOKEN", "1")
	m.expect("{}", config)
	m.change(func() {
		if got := tokens.String(); got != "Bearer made-up;Bearer made-up;;" {
			t.Errorf("the hub got the tokens %q", got)
		}
	})
}

func TestRefusalsNameTheCause(t *testing.T) {
	const code, invalid = "X-Error-Code", "Invalid credentials in Authorization header"
	for phrase, answer := range map[string]http.HandlerFunc{
		"is gated":       status(http.StatusUnauthorized, code, gatedRepo),
		"ask for access": status(http.StatusForbidden, code, gatedRepo),
		"no such model":  status(http.StatusUnauthorized, code, "RepoNotFound"),
		"has no branch":  status(http.StatusNotFound, code, revisionNotFound),
		"is not valid":   status(http.StatusUnauthorized, "X-Error-Message", invalid),
	} {
		for _, file := range []string{config, weights} {
			m := newMock(t)
			m.fail(on("HEAD "+file, always, answer))
			m.expectError(weights, phrase)
		}
	}
}
