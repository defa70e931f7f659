package arch

import (
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

var (
	layerNumber = regexp.MustCompile(`\.\d+\.`)
	// oldBuffer matches what older versions of transformers saved, and newer ones compute.
	oldBuffer = regexp.MustCompile(`(^|\.)(position_ids|token_type_ids|(original_)?inv_freq|` +
		`cos_cached|sin_cached|masked_bias|causal_mask|_float_tensor|_extra_state)$`)
	oldNames = map[string]string{"gamma": "weight", "beta": "bias"}
)

// tolerantRename returns a renaming that accepts what transformers does: one prefix too many or too
// few, a norm's old names, and keys that the model has no use for. A spare key inside one of the
// model's layers stays, and fails the load: it shows that config.json describes another model.
func tolerantRename(entries []module.Entry, inFile map[string]string) func(string) string {
	inModel, layers := map[string]bool{}, map[string]bool{}
	for _, e := range entries {
		for _, key := range e.Keys {
			inModel[key] = !e.Transient
			if stack, _, numbered := strings.Cut(unnumbered(key), "#."); numbered {
				layers[stack+"#."] = true
			} else if layer, ok := strings.CutSuffix(key, ".weight"); ok {
				layers["."+layer+"."] = true
			}
		}
	}
	strip, add := prefixChange(inModel, inFile)
	return func(key string) string {
		if inModel[key] {
			return key
		}
		if rest, ok := strings.CutPrefix(key, strip); ok {
			key = add + rest
		}
		end := strings.LastIndex(key, ".") + 1
		if newer := key[:end] + oldNames[key[end:]]; !inModel[key] && inModel[newer] {
			key = newer
		}
		if inModel[key] || !oldBuffer.MatchString(key) && hasPrefixIn(unnumbered(key), layers) {
			return key
		}
		return ""
	}
}

// unnumbered turns "layers.3.weight" into ".layers.#.weight".
func unnumbered(key string) string { return layerNumber.ReplaceAllString("."+key, ".#.") }

func hasPrefixIn(key string, prefixes map[string]bool) bool {
	for end := range len(key) {
		if key[end] == '.' && prefixes[key[:end+1]] {
			return true
		}
	}
	return false
}

// prefixChange returns the first step to strip from the file's keys, or to add to them, with which
// the most keys match.
func prefixChange(inModel map[string]bool, inFile map[string]string) (strip, add string) {
	type change struct{ strip, add string }
	matches, best := map[change]int{}, change{}
	count := func(c change) {
		if matches[c]++; matches[c] > matches[best] {
			best = c
		}
	}
	fileKeys := slices.Sorted(maps.Keys(inFile))
	for _, key := range fileKeys {
		if inModel[key] {
			count(change{})
		}
	}
	for _, key := range fileKeys {
		if step, rest, _ := strings.Cut(key, "."); inModel[rest] {
			count(change{strip: step + "."})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(inModel)) {
		if step, rest, _ := strings.Cut(key, "."); inFile[rest] != "" {
			count(change{add: step + "."})
		}
	}
	return best.strip, best.add
}

// untieDiffering gives a parameter of its own to each tied key whose tensor in the file differs
// from that of the first, as transformers does.
func untieDiffering(
	model module.Module, entries []module.Entry, weights *state.File, inFile map[string]string,
) error {
	for _, e := range entries {
		isAbsent := func(key string) bool { return inFile[key] == "" }
		keys := slices.DeleteFunc(slices.Clone(e.Keys), isAbsent)
		if e.Parameter == nil || len(keys) < 2 {
			continue
		}
		first, err := weights.Tensor(inFile[keys[0]])
		if err != nil {
			return err
		}
		for _, key := range keys[1:] {
			other, err := weights.Tensor(inFile[key])
			if err != nil {
				return err
			}
			if other.DType() == first.DType() && other.Dequantize().Equal(first.Dequantize()) {
				continue
			}
			f := tensor.Factory{DType: e.Tensor.DType(), Device: e.Tensor.Device()}
			own := grad.NewParameter(f.Uninitialized(e.Tensor.Shape()...))
			if err := module.Set(model, key, own); err != nil {
				return err
			}
		}
	}
	return nil
}
