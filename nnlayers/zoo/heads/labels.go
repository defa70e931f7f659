package heads

import (
	"fmt"

	"github.com/strut/strut/nnlayers/zoo/arch"
)

const mostLabels = 1 << 22 // stops a damaged config.json from using up memory

// ReadClasses returns the labels and the problem that config.json gives.
func ReadClasses(folder *arch.Folder) (Classes, error) {
	config := struct {
		Names   map[int]string `json:"id2label"`
		Count   int            `json:"num_labels"`
		Problem Problem        `json:"problem_type"`
	}{Count: 2}
	problems := []string{`"` + string(SingleLabel) + `"`, `"` + string(MultiLabel) + `"`, `"regression"`}
	if err := folder.Decode(&config, arch.Supported{"problem_type": problems}); err != nil {
		return Classes{}, err
	}
	if len(config.Names) > 0 {
		config.Count = len(config.Names)
	}
	if config.Count < 1 || config.Count > mostLabels {
		return Classes{}, fmt.Errorf("%s: num_labels is %d, not 1 to %d",
			arch.ConfigFile, config.Count, mostLabels)
	}
	c := Classes{Problem: config.Problem}
	for id := range config.Count {
		name, ok := config.Names[id]
		if !ok {
			name = fmt.Sprint("LABEL_", id)
		}
		c.Labels = append(c.Labels, name)
	}
	return c, nil
}

// Describe adds the labels and the problem to what is saved.
func (c Classes) Describe(d *arch.Description) {
	names, ids := map[int]string{}, map[string]int{}
	for id, name := range c.Labels {
		names[id], ids[name] = name, id
	}
	d.Settings["id2label"], d.Settings["label2id"] = names, ids
	if c.Problem != "" {
		d.Settings["problem_type"] = c.Problem
	}
}
