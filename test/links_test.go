package test

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	fencedBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```$")
	codeSpan    = regexp.MustCompile("`[^`]*`")
	linkTarget  = regexp.MustCompile(`\]\(([^)\s]+)\)`)
	pageHeading = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

func TestLinksInTheDocsResolve(t *testing.T) {
	checked := 0
	for _, page := range markdownPages(t) {
		prose := codeSpan.ReplaceAllString(withoutCodeBlocks(t, page), "")
		for _, link := range linkTarget.FindAllStringSubmatch(prose, -1) {
			if strings.Contains(link[1], "://") {
				continue
			}
			checked++
			file, anchor, _ := strings.Cut(link[1], "#")
			target := page
			if file != "" {
				target = filepath.Join(filepath.Dir(page), file)
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s: %v", page, link[1], err)
			} else if anchor != "" && !slices.Contains(anchors(t, target), anchor) {
				t.Errorf("%s links to %s, which has no such heading", page, link[1])
			}
		}
	}
	if checked == 0 {
		t.Fatal("found no links")
	}
}

func markdownPages(t *testing.T) (pages []string) {
	err := filepath.WalkDir("..", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || path == ".." {
			return err
		}
		if entry.IsDir() && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "testdata") {
			return filepath.SkipDir
		}
		if filepath.Ext(path) == ".md" {
			pages = append(pages, path)
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return pages
}

func withoutCodeBlocks(t *testing.T, page string) string {
	return fencedBlock.ReplaceAllString(readFile(t, page), "")
}

// anchors returns the names that GitHub gives to a page's headings.
func anchors(t *testing.T, page string) (names []string) {
	for _, title := range pageHeading.FindAllStringSubmatch(withoutCodeBlocks(t, page), -1) {
		name := notInAnchor.ReplaceAllString(strings.ToLower(title[1]), "")
		names = append(names, strings.ReplaceAll(name, " ", "-"))
	}
	return names
}
