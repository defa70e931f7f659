package pretrained_test

import (
	"bytes"
	"crypto/sha256"
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/module"
	"github.com/strut/strut/nnlayers/zoo/pretrained"
)

const commit = "0123456789abcdef0123456789abcdef01234567"

// fakeHub serves the tiny models as tiny/NAME. Like the real hub, it describes a file and redirects to its content.
type fakeHub struct {
	*httptest.Server
	cache     string
	downloads atomic.Int64
	down      atomic.Bool
}

func newHub(t *testing.T, sendWeights func(w http.ResponseWriter, r *http.Request, content []byte)) *fakeHub {
	h, routes := &fakeHub{}, http.NewServeMux()
	read := func(r *http.Request) ([]byte, error) {
		return os.ReadFile(filepath.Join(tiny(r.PathValue("name")), r.PathValue("file")))
	}
	routes.HandleFunc("/{owner}/{name}/resolve/{revision}/{file}", func(w http.ResponseWriter, r *http.Request) {
		if h.down.Load() {
			w.Header().Set("Retry-After", "0")
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		if r.Method == http.MethodGet {
			h.downloads.Add(1)
		}
		content, err := read(r)
		switch revision := r.PathValue("revision"); {
		case r.PathValue("owner") != "tiny" && r.Header.Get("Authorization") != "Bearer made-up":
			w.WriteHeader(http.StatusUnauthorized)
		case err != nil || revision != "main" && revision != commit:
			w.WriteHeader(http.StatusNotFound)
		default:
			w.Header().Set("X-Repo-Commit", commit)
			w.Header().Set("X-Linked-Etag", fmt.Sprintf(`"%x"`, sha256.Sum256(content)))
			http.Redirect(w, r, "/content/"+r.PathValue("name")+"/"+r.PathValue("file"), http.StatusFound)
		}
	})
	routes.HandleFunc("/content/{name}/{file}", func(w http.ResponseWriter, r *http.Request) {
		content, _ := read(r)
		w.Header().Set("Content-Length", fmt.Sprint(len(content)))
		if sendWeights != nil && r.PathValue("file") == "model.safetensors" {
			sendWeights(w, r, content)
		} else {
			_, _ = w.Write(content)
		}
	})
	h.Server = httptest.NewServer(routes)
	t.Cleanup(h.Close)
	for _, setting := range os.Environ() {
		if name, _, _ := strings.Cut(setting, "="); strings.HasPrefix(name, "HF_") || strings.HasPrefix(name, "HUGGING") {
			t.Setenv(name, "")
		}
	}
	home := t.TempDir()
	h.cache = filepath.Join(home, "hub")
	t.Setenv("TRANSFORMERS_OFFLINE", "")
	t.Setenv("HF_HOME", home)
	t.Setenv("HF_ENDPOINT", h.URL)
	return h
}

func loadError(t *testing.T, name string, options ...pretrained.Option) error {
	_, err := pretrained.Load[module.Module](t.Context(), name, options...)
	return err
}

func TestHubDownloadsOnceAndWorksOffline(t *testing.T) {
	h := newHub(t, nil)
	var bar strings.Builder
	load[module.Module](t, "tiny/llama3", pretrained.Progress(&bar))
	if !strings.Contains(bar.String(), ".safetensors") {
		t.Errorf("the progress bar is %q", &bar)
	}
	checkMatches(t, "tiny/llama3", tiny("llama3"))
	ref, err := os.ReadFile(filepath.Join(h.cache, "models--tiny--llama3", "refs", "main"))
	expect.NoError(t, err)
	checkMatches(t, filepath.Join(h.cache, "models--tiny--llama3", "snapshots", string(ref)), tiny("llama3"))

	h.downloads.Store(0)
	checkMatches(t, "tiny/llama3", tiny("llama3"))
	t.Setenv("HF_HUB_OFFLINE", "1")
	checkError(t, loadError(t, "tiny/gpt2"), "HF_HUB_OFFLINE is set")
	if n := h.downloads.Load(); n > 0 {
		t.Errorf("%d more downloads", n)
	}
	t.Setenv("HF_HUB_OFFLINE", "0")
	h.down.Store(true)
	checkMatches(t, "tiny/llama3", tiny("llama3"))
	checkError(t, loadError(t, "tiny/gpt2"), "cannot be reached")
}

func TestHubNamesAndSettings(t *testing.T) {
	h := newHub(t, nil)
	checkError(t, loadError(t, "tiny/unknown"), "has no such model")
	checkError(t, loadError(t, "private/gpt2"), "set HF_TOKEN")
	checkError(t, loadError(t, "tiny/gpt2", pretrained.Revision("v2")), `at revision "v2"`)
	checkError(t, loadError(t, "tiny/gpt2", pretrained.Revision("../v2")), "not a branch")
	checkError(t, loadError(t, "./no/folder"), "nor a folder")
	checkError(t, loadError(t, "doc.go"), "it is a file")
	if _, err := os.Stat(h.cache); err == nil {
		t.Error("wrong names left something in the cache")
	}

	cache := t.TempDir()
	t.Setenv("HF_TOKEN", "made-up")
	t.Setenv("HF_HUB_CACHE", cache)
	t.Setenv("HF_HUB_DISABLE_PROGRESS_BARS", "1")
	var bar strings.Builder
	load[module.Module](t, "private/gpt2", pretrained.Revision(commit), pretrained.Progress(&bar))
	if _, err := os.Stat(filepath.Join(cache, "models--private--gpt2")); err != nil || bar.Len() > 0 {
		t.Errorf("the cache: %v; the bar: %q", err, &bar)
	}
}

func TestWeightsThatAreNotCachedAreNamed(t *testing.T) {
	h := newHub(t, nil)
	loadTokenizer(t, "tiny/gpt2")
	h.down.Store(true)
	checkError(t, loadError(t, "tiny/gpt2"), "model.safetensors is not in the cache")
}

func TestOptionalFileThatIsNotCachedIsNotAbsent(t *testing.T) {
	newHub(t, nil)
	load[module.Module](t, "tiny/gpt2")
	path, err := pretrained.Download(t.Context(), "tiny/gpt2", "generation_config.json")
	expect.NoError(t, err)
	expect.NoError(t, os.Remove(path))
	t.Setenv("HF_HUB_OFFLINE", "1")
	checkError(t, loadError(t, "tiny/gpt2"), "generation_config.json is not in the cache")
}

func TestReadFile(t *testing.T) {
	newHub(t, nil)
	want, err := os.ReadFile(filepath.Join(tiny("gpt2"), "tokenizer.json"))
	expect.NoError(t, err)
	for _, name := range []string{"tiny/gpt2", tiny("gpt2")} {
		if got, err := pretrained.ReadFile(t.Context(), name, "tokenizer.json"); !bytes.Equal(got, want) {
			t.Errorf("%s: got %.20q and %v", name, got, err)
		}
		if _, err = pretrained.ReadFile(t.Context(), name, "none.txt"); !errors.Is(err, fs.ErrNotExist) {
			t.Errorf("%s: got %v for a file that does not exist", name, err)
		}
		_, err = pretrained.ReadFile(t.Context(), name, "../bert/config.json")
		checkError(t, err, "leaves the model's folder")
	}
}

//go:embed testdata/llama3
var embedded embed.FS

func TestLoadFromFS(t *testing.T) {
	const name = "testdata/llama3"
	want, from := readRecording(t, name), pretrained.FromFS(embedded)
	t.Chdir(t.TempDir())
	tokenizer, err := pretrained.LoadTokenizer(t.Context(), name, from)
	expect.NoError(t, err)
	want.checkDecoder(t, load[pretrained.LanguageModel](t, name, from), tokenizer)
	checkError(t, loadError(t, "testdata/other", from), "config.json")
}

func TestRefusalComesBeforeTheWeights(t *testing.T) {
	newHub(t, func(http.ResponseWriter, *http.Request, []byte) { t.Error("the weights were fetched") })
	_, err := pretrained.Load[pretrained.LanguageModel](t.Context(), "tiny/bert")
	checkError(t, err, "not a pretrained.LanguageModel")
}

func TestDownloadsDrawNothingUnlessAsked(t *testing.T) {
	newHub(t, nil)
	log, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	expect.NoError(t, err)
	defer log.Close()
	defer func(usual *os.File) { os.Stderr = usual }(os.Stderr)
	os.Stderr = log
	expect.NoError(t, loadError(t, "tiny/gpt2"))
	if drawn, err := os.ReadFile(log.Name()); err != nil || len(drawn) > 0 {
		t.Errorf("standard error has %q: %v", drawn, err)
	}
}
