package state

import "github.com/strut/strut/tensor"

// SavedAs returns the key and the tensor that a save with these options would write for one of a
// model's. The key is empty if the save would leave it out.
func SavedAs(key string, t *tensor.Tensor, options ...SaveOption) (string, *tensor.Tensor) {
	s := saveSettingsOf(options)
	for _, keep := range s.filters {
		if !keep(key) {
			return "", t
		}
	}
	for _, transform := range s.transforms {
		t = transform(key, t)
	}
	for _, renaming := range s.renames {
		if key = renaming.apply(key); key == "" {
			break
		}
	}
	return key, t
}
