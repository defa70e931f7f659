package hub

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// settings is what the environment says, read as Python's huggingface_hub reads it.
type settings struct {
	endpoint, cacheFolder, token     string
	offline                          string // the variable that says so
	quiet, noSymlinks, tokenWithheld bool
	checkTimeout, stallTimeout       time.Duration
}

func readSettings() (settings, error) {
	user, err := os.UserHomeDir()
	home, caches := os.Getenv("HF_HOME"), os.Getenv("XDG_CACHE_HOME")
	cache := cmp.Or(os.Getenv("HF_HUB_CACHE"), os.Getenv("HUGGINGFACE_HUB_CACHE"))
	if err != nil && cmp.Or(home, cache, caches) == "" {
		return settings{}, fmt.Errorf("there is no place for the cache; set HF_HOME: %w", err)
	}
	expand := func(path string) string {
		if rest, ok := strings.CutPrefix(path, "~/"); ok {
			path = filepath.Join(user, rest)
		}
		return os.Expand(path, func(name string) string { return cmp.Or(os.Getenv(name), "$"+name) })
	}
	home = cmp.Or(home, filepath.Join(cmp.Or(caches, filepath.Join(user, ".cache")), "huggingface"))
	s := settings{
		endpoint:      strings.TrimRight(cmp.Or(os.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/"),
		cacheFolder:   expand(cmp.Or(cache, filepath.Join(home, "hub"))),
		quiet:         isSet("HF_HUB_DISABLE_PROGRESS_BARS"),
		noSymlinks:    isSet("HF_HUB_DISABLE_SYMLINKS"),
		tokenWithheld: isSet("HF_HUB_DISABLE_IMPLICIT_TOKEN"),
		checkTimeout:  seconds("HF_HUB_ETAG_TIMEOUT"),
		stallTimeout:  seconds("HF_HUB_DOWNLOAD_TIMEOUT"),
	}
	if !s.tokenWithheld {
		s.token = readToken(expand(cmp.Or(os.Getenv("HF_TOKEN_PATH"), filepath.Join(home, "token"))))
	}
	offline := "HF_HUB_OFFLINE"
	if os.Getenv(offline) == "" {
		offline = "TRANSFORMERS_OFFLINE"
	}
	if isSet(offline) {
		s.offline = offline
	}
	return s, nil
}

func readToken(path string) string {
	given := cmp.Or(os.Getenv("HF_TOKEN"), os.Getenv("HUGGING_FACE_HUB_TOKEN"))
	if token := strings.TrimSpace(given); token != "" {
		return token
	}
	saved, _ := os.ReadFile(path) // public models need none
	return strings.TrimSpace(string(saved))
}

func isSet(variable string) bool {
	return slices.Contains([]string{"1", "on", "yes", "true"}, strings.ToLower(os.Getenv(variable)))
}

func seconds(variable string) time.Duration {
	if n, err := strconv.ParseFloat(os.Getenv(variable), 64); err == nil && n > 0 {
		return time.Duration(min(n, 1e9) * float64(time.Second))
	}
	return 10 * time.Second
}
