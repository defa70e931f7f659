package whisper

import "github.com/strut/strut/tensor"

// Augmentation is SpecAugment. If Augment is set, training hides spans of frames and of bands:
// about a share of them, in at least a number of spans.
type Augmentation struct {
	Augment      bool    `json:"apply_spec_augment"`
	TimeShare    float64 `json:"mask_time_prob"`
	TimeSpan     int     `json:"mask_time_length"`
	MinTimeSpans int     `json:"mask_time_min_masks"`
	BandShare    float64 `json:"mask_feature_prob"`
	BandSpan     int     `json:"mask_feature_length"`
	MinBandSpans int     `json:"mask_feature_min_masks"`
}

func (a Augmentation) hide(features *tensor.Tensor, stream *tensor.Generator) *tensor.Tensor {
	draw := tensor.Factory{Generator: stream}
	spans := func(size int, share float64, span, least int) *tensor.Tensor {
		hidden := make([]bool, features.Size(0)*size)
		if share > 0 && span > 0 {
			count := max(least, int(share*float64(size)/float64(span)+draw.Rand(1).Item()))
			for row := range features.Size(0) {
				starts := tensor.ToSlice[int64](draw.RandPerm(max(0, size-span+1)))
				for _, start := range starts[:min(count, size/span)] {
					for i := range span {
						hidden[row*size+int(start)+i] = true
					}
				}
			}
		}
		return tensor.FromSlice(hidden, features.Size(0), size).ToDevice(features.Device())
	}
	frames := spans(features.Size(2), a.TimeShare, a.TimeSpan, a.MinTimeSpans)
	bands := spans(features.Size(1), a.BandShare, a.BandSpan, a.MinBandSpans)
	return features.MaskedFill(frames.Unsqueeze(1).LogicalOr(bands.Unsqueeze(2)), 0)
}
