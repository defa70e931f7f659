package images

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// processorConfig is preprocessor_config.json.
type processorConfig struct {
	Type       string          `json:"image_processor_type"`
	OldType    string          `json:"feature_extractor_type,omitempty"`
	DoResize   bool            `json:"do_resize"`
	Size       json.RawMessage `json:"size,omitempty"`
	Square     *bool           `json:"default_to_square,omitempty"`
	Resample   int             `json:"resample"`
	CropPct    float64         `json:"crop_pct,omitempty"`
	DoCrop     bool            `json:"do_center_crop"`
	CropSize   json.RawMessage `json:"crop_size,omitempty"`
	DoRescale  bool            `json:"do_rescale"`
	Scale      float64         `json:"rescale_factor"`
	DoNorm     bool            `json:"do_normalize"`
	Mean       channels        `json:"image_mean"`
	Std        channels        `json:"image_std"`
	ConvertRGB bool            `json:"do_convert_rgb"`
}

// channels is a number for each of red, green and blue, or one for all.
type channels [3]float64

func (c *channels) UnmarshalJSON(text []byte) error {
	var values []float64
	if string(text) == "null" {
		return nil
	}
	err := json.Unmarshal([]byte("["+strings.Trim(string(text), "[]")+"]"), &values)
	if err != nil || len(values) != 1 && len(values) != 3 {
		return fmt.Errorf("a mean or std of %s is not one number or three", text)
	}
	*c = channels(slices.Repeat(values, 3))
	return nil
}

var processorSuffix = regexp.MustCompile(`(ImageProcessor(Fast|Pil)?|FeatureExtractor)$`)

// processorDefaults is what transformers takes for the keys that a file leaves out.
func processorDefaults(family string) (c processorConfig, known bool) {
	c = processorConfig{
		DoResize: true, Size: []byte("224"), Square: new(false), Resample: 3,
		DoRescale: true, Scale: 1.0 / 255,
		DoNorm: true, Mean: channels{0.5, 0.5, 0.5}, Std: channels{0.5, 0.5, 0.5},
	}
	switch family {
	case "ViT":
		c.Square, c.Resample = new(true), 2
	case "ConvNext":
		c.Size, c.CropPct = []byte("384"), 0.875
	case "Bit", "CLIP":
		c.DoCrop, c.CropSize = true, []byte("224")
		c.Mean = channels{0.48145466, 0.4578275, 0.40821073}
		c.Std = channels{0.26862954, 0.26130258, 0.27577711}
	default:
		return c, false
	}
	return c, true
}

var (
	followedSteps = []string{
		"do_resize", "do_center_crop", "do_rescale", "do_normalize", "do_convert_rgb",
	}
	processorOfModel = map[string]string{
		"vit": "ViT", "dinov2": "Bit", "bit": "Bit", "clip": "CLIP",
		"resnet": "ConvNext", "convnext": "ConvNext",
	}
)

// ParsePreprocessor reads a preprocessor_config.json for the image processors ViT, Bit,
// CLIP and ConvNext. modelType is model_type of config.json, which decides the processor
// where the file names none, as in google/vit-base-patch16-224.
func ParsePreprocessor(file []byte, modelType string) (Preprocessing, error) {
	p, err := parsePreprocessor(file, modelType)
	if err != nil {
		return Preprocessing{}, fmt.Errorf("preprocessor_config.json: %w", err)
	}
	return p, nil
}

func parsePreprocessor(file []byte, modelType string) (p Preprocessing, err error) {
	var keys map[string]json.RawMessage
	var stated processorConfig
	if err := cmp.Or(json.Unmarshal(file, &keys), json.Unmarshal(file, &stated)); err != nil {
		return p, err
	}
	name := cmp.Or(stated.Type, stated.OldType, processorOfModel[modelType])
	if name == "" {
		return p, fmt.Errorf("no image_processor_type, and none is known for a %q model", modelType)
	}
	family := processorSuffix.ReplaceAllString(name, "")
	c, known := processorDefaults(family)
	if !known {
		return p, fmt.Errorf("%s is not supported; ViT, Bit, CLIP and ConvNext processors are", name)
	}
	for _, key := range slices.Sorted(maps.Keys(keys)) {
		on := string(keys[key]) == "true"
		if on && strings.HasPrefix(key, "do_") && !slices.Contains(followedSteps, key) {
			return p, fmt.Errorf("%s is not supported", key)
		}
	}
	if err := json.Unmarshal(file, &c); err != nil {
		return p, err
	}
	return c.preprocessing(family)
}

func (c processorConfig) preprocessing(family string) (p Preprocessing, err error) {
	if c.DoResize {
		if c.Resample < 0 || c.Resample >= len(pillowFilters) {
			return p, fmt.Errorf("resample %d is not supported", c.Resample)
		}
		p.Filter = pillowFilters[c.Resample]
		if p.Resize, p.ShortestEdge, err = parseSize(c.Size, c.Square != nil && *c.Square); err != nil {
			return p, fmt.Errorf("size: %w", err)
		}
	}
	if c.DoResize && family == "ConvNext" {
		switch edge := p.ShortestEdge; {
		case edge == 0 || c.CropPct <= 0 || c.DoCrop:
			return p, errors.New("ConvNext needs shortest_edge and crop_pct, without do_center_crop")
		case edge < 384:
			p.ShortestEdge, p.Crop = int(float64(edge)/c.CropPct), Size{edge, edge}
		default:
			p.ShortestEdge, p.Resize = 0, Size{edge, edge}
		}
	}
	if c.DoCrop {
		if p.Crop, _, err = parseSize(c.CropSize, true); err != nil || p.Crop == (Size{}) {
			return p, fmt.Errorf("crop_size %s is not a height and a width", c.CropSize)
		}
	}
	p.Scale = 1
	if c.DoRescale {
		p.Scale = c.Scale
	}
	if c.DoNorm {
		p.Mean, p.Std = c.Mean, c.Std
	}
	if p.Scale == 0 || c.DoNorm && c.Std == (channels{}) {
		return p, errors.New("rescale_factor and image_std cannot be zero")
	}
	return p, p.check()
}

// parseSize reads 224, [224, 224], {"height": 224, "width": 224} or {"shortest_edge": 224}.
func parseSize(text []byte, square bool) (exact Size, shortestEdge int, err error) {
	var number int
	var pair []int
	var named map[string]int
	switch {
	case json.Unmarshal(text, &number) == nil && number > 0:
		if square {
			return Size{number, number}, 0, nil
		}
		return Size{}, number, nil
	case json.Unmarshal(text, &pair) == nil && len(pair) == 2 && min(pair[0], pair[1]) > 0:
		return Size{pair[0], pair[1]}, 0, nil
	case json.Unmarshal(text, &named) == nil:
		maps.DeleteFunc(named, func(_ string, v int) bool { return v == 0 }) // the nulls
		if len(named) == 1 && named["shortest_edge"] > 0 {
			return Size{}, named["shortest_edge"], nil
		}
		if len(named) == 2 && min(named["height"], named["width"]) > 0 {
			return Size{named["height"], named["width"]}, 0, nil
		}
	}
	return Size{}, 0, fmt.Errorf("%s is not supported; give height and width, or shortest_edge",
		strings.Join(strings.Fields(string(text)), " "))
}

// PreprocessorConfig gives a preprocessor_config.json with which transformers takes the same
// steps. That file cannot state the rounding of [Preprocessing.Timm].
func (p Preprocessing) PreprocessorConfig() ([]byte, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	p = p.withDefaults()
	c := processorConfig{
		Type: "BitImageProcessor", ConvertRGB: true,
		DoResize: p.resizes(), Resample: max(0, slices.Index(pillowFilters, p.Filter)),
		DoRescale: true, Scale: p.Scale, DoNorm: true, Mean: p.Mean, Std: p.Std,
	}
	const exact = `{"height": %d, "width": %d}`
	if p.ShortestEdge != 0 {
		c.Size = fmt.Appendf(nil, `{"shortest_edge": %d}`, p.ShortestEdge)
	} else if c.DoResize {
		c.Size = fmt.Appendf(nil, exact, p.Resize.Height, p.Resize.Width)
	}
	if c.DoCrop = p.Crop != (Size{}); c.DoCrop {
		c.CropSize = fmt.Appendf(nil, exact, p.Crop.Height, p.Crop.Width)
	} else {
		c.Type = "ViTImageProcessor"
	}
	return json.MarshalIndent(c, "", "  ")
}
