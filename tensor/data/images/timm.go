package images

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
)

// timmConfig is the part of timm's pretrained_cfg that describes the input.
type timmConfig struct {
	InputSize     []int    `json:"input_size"`
	Interpolation Filter   `json:"interpolation"`
	CropPct       float64  `json:"crop_pct"`
	CropMode      string   `json:"crop_mode"`
	Mean          channels `json:"mean"`
	Std           channels `json:"std"`
}

// ParseTimm reads pretrained_cfg from the config.json of a timm model. Older files have its
// keys at the top level.
func ParseTimm(file []byte) (Preprocessing, error) {
	var config struct {
		timmConfig
		Nested json.RawMessage `json:"pretrained_cfg"`
	}
	config.timmConfig = timmConfig{
		Interpolation: Bicubic, CropPct: 0.875, CropMode: "center",
		Mean: channels{0.485, 0.456, 0.406}, Std: channels{0.229, 0.224, 0.225},
	}
	err := json.Unmarshal(file, &config)
	if err == nil && config.Nested != nil {
		err = json.Unmarshal(config.Nested, &config.timmConfig)
	}
	var p Preprocessing
	if err == nil {
		p, err = config.preprocessing()
	}
	if err != nil {
		return Preprocessing{}, fmt.Errorf("pretrained_cfg of config.json: %w", err)
	}
	return p, nil
}

func (c timmConfig) preprocessing() (p Preprocessing, err error) {
	if len(c.InputSize) != 3 || c.InputSize[0] != 3 || min(c.InputSize[1], c.InputSize[2]) < 1 {
		return p, fmt.Errorf("input_size %v is not [3, height, width]", c.InputSize)
	}
	if c.CropPct <= 0 {
		return p, fmt.Errorf("crop_pct %v is not positive", c.CropPct)
	}
	crop := Size{c.InputSize[1], c.InputSize[2]}
	resized := Size{int(float64(crop.Height) / c.CropPct), int(float64(crop.Width) / c.CropPct)}
	p = Preprocessing{Filter: c.Interpolation, Crop: crop, Mean: c.Mean, Std: c.Std, Timm: true}
	switch {
	case c.CropMode == "squash":
		p.Resize = resized
	case c.CropMode == "center" && crop.Height == crop.Width:
		p.ShortestEdge = resized.Height
	default:
		return p, fmt.Errorf("crop_mode %q is not supported with input_size %v", c.CropMode, c.InputSize)
	}
	return p.withDefaults(), p.check()
}

// TimmConfig gives the JSON object that goes under pretrained_cfg in a timm config.json.
func (p Preprocessing) TimmConfig() ([]byte, error) {
	if err := p.check(); err != nil {
		return nil, err
	}
	p = p.withDefaults()
	p.Crop, p.Timm = p.OutputSize(), true
	c := timmConfig{[]int{3, p.Crop.Height, p.Crop.Width}, p.Filter, 0, "center", p.Mean, p.Std}
	if p.ShortestEdge == 0 {
		c.CropMode = "squash"
	}
	// Many values of crop_pct give the same resized size. Take one with few digits.
	largest := float64(p.Crop.Height) / float64(max(p.ShortestEdge, p.Resize.Height, 1))
	for unit := 10.0; unit < 1e9; unit *= 10 {
		c.CropPct = math.Floor(largest*unit) / unit
		if read, err := c.preprocessing(); err == nil && read == p {
			return json.Marshal(c)
		}
	}
	return nil, errors.New("timm's pretrained_cfg cannot state this preprocessing")
}
