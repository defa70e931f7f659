package test

import (
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var messageHeading = regexp.MustCompile("(?m)^### `(.*)`$")

// Each heading must be part of a message that a mistake really gives. Those that need a GPU, a build without
// one, or several ranks are looked up in the source instead.
func TestTroubleshootingIsHeadedByRealMessages(t *testing.T) {
	provoked := slices.Concat(messagesOf(t, modelMistakes()), messagesOf(t, gradientMistakes()),
		messagesOf(t, shapeMistakes()), messagesOf(t, fileMistakes(t.TempDir())), messagesOf(t, simdMistakes()),
		messagesOf(t, pretrainedMistakes(t)), messagesOf(t, modeMistakes()), messagesOf(t, numberMistakes()),
		messagesOf(t, stepMistakes(t.TempDir())))
	unexplained := slices.Clone(provoked)
	for section := range strings.SplitSeq(readFile(t, "../docs/troubleshooting.md"), "\n## ") {
		texts := provoked
		if strings.HasPrefix(section, "Devices\n") || strings.HasPrefix(section, "Several machines\n") {
			texts = sources(t)
		}
		for _, heading := range messageHeading.FindAllStringSubmatch(section, -1) {
			pattern := regexp.MustCompile("(?s)" + strings.ReplaceAll(regexp.QuoteMeta(heading[1]), "…", ".+"))
			if !slices.ContainsFunc(texts, pattern.MatchString) {
				t.Errorf("no message says %q", heading[1])
			}
			unexplained = slices.DeleteFunc(unexplained, pattern.MatchString)
		}
	}
	for _, message := range unexplained {
		t.Errorf("no heading fits %q", message)
	}
}

// messagesOf returns what each mistake returns or panics with.
func messagesOf(t *testing.T, mistakes []func() error) (messages []string) {
	t.Helper()
	for i, mistake := range mistakes {
		err := func() (err error) {
			defer func() {
				if cause := recover(); cause != nil {
					err = cause.(error)
				}
			}()
			return mistake()
		}()
		if err == nil {
			t.Fatalf("mistake %d gave no error", i)
		}
		messages = append(messages, err.Error())
	}
	return messages
}

func sources(t *testing.T) (texts []string) {
	for _, folder := range []string{"../grad/dist", "../internal", "../kernels_cuda", "../state", "../tensor"} {
		err := filepath.WalkDir(folder, func(path string, _ fs.DirEntry, err error) error {
			if strings.HasSuffix(path, ".go") && !strings.HasSuffix(path, "_test.go") {
				texts = append(texts, readFile(t, path))
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return texts
}
