//go:build unix && !aix && !solaris

package state_test

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/strut/strut/internal/expect"
	"github.com/strut/strut/state"
)

func TestOverwritingKeepsPermissions(t *testing.T) {
	for _, mode := range []fs.FileMode{0o600, 0o666, 0o440} {
		folder := t.TempDir()
		saveAll := func(shardBytes int64) {
			for _, extension := range extensions {
				expect.NoError(t, state.Save(filepath.Join(folder, "net"+extension), newNet(), state.ShardSize(shardBytes)))
			}
			expect.NoError(t, state.WriteFile(filepath.Join(folder, "config.json"), func(io.Writer) error { return nil }))
		}
		saveAll(64)
		for _, name := range namesIn(folder) {
			expect.NoError(t, os.Chmod(filepath.Join(folder, name), mode))
		}
		for _, shardBytes := range []int64{64, 8, 1000} { // The shards' names change each time.
			expect.NoError(t, os.WriteFile(filepath.Join(folder, ".strut-STALE.tmp"), nil, 0o644))
			saveAll(shardBytes)
			for _, name := range namesIn(folder) {
				if got := expect.Must(os.Stat(filepath.Join(folder, name))).Mode(); got != mode {
					t.Errorf("%s has the mode %v, want %v", name, got, mode)
				}
			}
		}
	}
}
