package sentence

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"strconv"

	"github.com/strut/strut/nnlayers/zoo/arch"
)

func describe(m *Model, d *arch.Description) error {
	pooling := poolingConfig{Width: m.Body.Width(), IncludePrompt: !m.Text.SkipPrompt}
	pooling.setModes(m.Pooling)
	files := map[string]any{"1_Pooling/config.json": pooling}
	files[textFile] = textConfig{m.MaxLength(), m.Text.LowerCase}
	files[modelFile] = modelConfig{m.Text.Prompts, m.Text.DefaultPrompt, m.Similarity, m.Features}
	var entries []entry
	add := func(class, folder string) {
		i, class := len(entries), "sentence_transformers.models."+class
		entries = append(entries, entry{i, strconv.Itoa(i), folder, class})
	}
	add("Transformer", "")
	add("Pooling", "1_Pooling")
	for i, layer := range m.Layers {
		switch layer := layer.(type) {
		case *Dense:
			folder := layer.folderAt(i)
			if files[path.Join(folder, arch.ConfigFile)] != nil {
				return fmt.Errorf("two layers would share the folder %s; use state.Save", folder)
			}
			add("Dense", folder)
			files[path.Join(folder, arch.ConfigFile)] = layer.Config
		case *Normalize:
			add("Normalize", fmt.Sprintf("%d_Normalize", len(entries)))
		default:
			return fmt.Errorf("%s cannot hold a %T; use state.Save", modulesFile, layer)
		}
	}
	files[modulesFile] = entries
	for name, content := range files {
		var err error
		if d.Files[name], err = json.MarshalIndent(content, "", "  "); err != nil {
			return err
		}
	}
	return nil
}

func parts(m *Model) (parts []arch.Part) {
	for i, layer := range m.Layers {
		if dense, ok := layer.(*Dense); ok {
			key := fmt.Sprint("after_pooling.", i)
			parts = append(parts, arch.Part{Key: key, Folder: dense.folderAt(i)})
		}
	}
	return parts
}

// folderAt names the folder of the layer at that index, which follows the encoder and the pooling.
func (d *Dense) folderAt(index int) string {
	return cmp.Or(d.folder, fmt.Sprintf("%d_Dense", index+2))
}
