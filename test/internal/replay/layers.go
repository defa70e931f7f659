package replay

import (
	"github.com/strut/strut/grad"
	"github.com/strut/strut/module"
	nn "github.com/strut/strut/nnlayers"
	"github.com/strut/strut/state"
	"github.com/strut/strut/tensor"
)

// layerOptions turns the optional keyword arguments of PyTorch's layers into options.
func layerOptions(config *arguments) (options []nn.Option) {
	add := func(when bool, option nn.Option) {
		if when {
			options = append(options, option)
		}
	}
	for name, option := range map[string]func(...int) nn.Option{
		"stride": nn.Stride, "padding": nn.Padding, "dilation": nn.Dilation, "output_padding": nn.OutputPadding,
	} {
		switch config.raw(name) {
		case nil, "valid":
		case "same":
			add(true, nn.SamePadding())
		default:
			add(true, option(config.ints(name)...))
		}
	}
	for name, option := range map[string]func(int) nn.Option{
		"groups": nn.Groups, "padding_idx": nn.PaddingIndex, "num_layers": nn.Layers, "dim_feedforward": nn.FeedForward,
		"proj_size": nn.Projection,
	} {
		if !config.isNone(name) {
			add(true, option(config.int(name)))
		}
	}
	for name, option := range map[string]func(float64) nn.Option{
		"eps": nn.Eps, "layer_norm_eps": nn.Eps, "momentum": nn.Momentum, "dropout": nn.WithDropout,
	} {
		if !config.isNone(name) {
			add(true, option(config.float(name)))
		}
	}
	if !config.isNone("padding_mode") {
		add(true, nn.PaddingMode(choice(config, "padding_mode", paddingModes)))
	}
	add(!config.flagOr("bias", true), nn.NoBias())
	add(!config.flagOr("affine", true) || !config.flagOr("elementwise_affine", true), nn.NoAffine())
	add(!config.flagOr("track_running_stats", true), nn.NoRunningStats())
	add(config.flag("batch_first"), nn.BatchFirst())
	add(config.flag("bidirectional"), nn.Bidirectional())
	add(config.flag("norm_first"), nn.NormFirst())
	add(config.raw("nonlinearity") == "relu", nn.RecurrentReLU())
	if !config.isNone("activation") {
		add(true, nn.WithActivation(choice(config, "activation", map[string]func(T) T{"relu": T.ReLU, "gelu": T.GELU})))
	}
	return options
}

// A constructor reads the required arguments of a layer.
type constructor func(config *arguments, options []nn.Option) module.Module

func ofOneSize[M module.Module](build func(int, ...nn.Option) M, size string) constructor {
	return func(c *arguments, options []nn.Option) module.Module { return build(c.int(size), options...) }
}

func ofTwoSizes[M module.Module](build func(int, int, ...nn.Option) M, first, second string) constructor {
	return func(c *arguments, options []nn.Option) module.Module {
		return build(c.int(first), c.int(second), options...)
	}
}

func ofKernel[M module.Module](build func(int, int, int, ...nn.Option) M) constructor {
	return func(c *arguments, options []nn.Option) module.Module {
		size, options := c.kernel(options)
		return build(c.int("in_channels"), c.int("out_channels"), size, options...)
	}
}

// kernel returns the size that a constructor takes, and options with any Kernel added.
func (a *arguments) kernel(options []nn.Option) (int, []nn.Option) {
	size := a.ints("kernel_size")
	if len(size) > 1 {
		options = append(options, nn.Kernel(size[0], size[1], size[2:]...))
	}
	return size[0], options
}

func ofShape[M module.Module](build func(int, ...nn.Option) M) constructor {
	return func(c *arguments, options []nn.Option) module.Module {
		shape := c.ints("normalized_shape")
		if len(shape) > 1 {
			options = append(options, nn.TrailingSizes(shape[1:]...))
		}
		return build(shape[0], options...)
	}
}

func instanceNormOf(build func(int, ...nn.Option) *nn.InstanceNorm) constructor {
	return func(c *arguments, options []nn.Option) module.Module {
		if c.flag("affine") {
			options = append(options, nn.Affine())
		}
		if c.flag("track_running_stats") {
			options = append(options, nn.RunningStats())
		}
		return build(c.int("num_features"), options...)
	}
}

func newEmbeddingBag(c *arguments, options []nn.Option) module.Module {
	options = append(options, nn.Bagging(choice(c, "mode", bagModes)))
	return nn.NewEmbeddingBag(c.int("num_embeddings"), c.int("embedding_dim"), options...)
}

func newBilinear(c *arguments, options []nn.Option) module.Module {
	return nn.NewBilinear(c.int("in1_features"), c.int("in2_features"), c.int("out_features"), options...)
}

var paddingModes = map[string]tensor.PadMode{
	"zeros": tensor.PadZeros, "reflect": tensor.PadReflect,
	"replicate": tensor.PadReplicate, "circular": tensor.PadCircular,
}

var constructors = map[string]constructor{
	"Linear":                  ofTwoSizes(nn.NewLinear, "in_features", "out_features"),
	"Embedding":               ofTwoSizes(nn.NewEmbedding, "num_embeddings", "embedding_dim"),
	"Conv1d":                  ofKernel(nn.NewConv1d),
	"Conv2d":                  ofKernel(nn.NewConv2d),
	"ConvTranspose2d":         ofKernel(nn.NewConvTranspose2d),
	"Conv3d":                  ofKernel(nn.NewConv3d),
	"ConvTranspose1d":         ofKernel(nn.NewConvTranspose1d),
	"ConvTranspose3d":         ofKernel(nn.NewConvTranspose3d),
	"EmbeddingBag":            newEmbeddingBag,
	"Bilinear":                newBilinear,
	"InstanceNorm1d":          instanceNormOf(nn.NewInstanceNorm1d),
	"InstanceNorm2d":          instanceNormOf(nn.NewInstanceNorm2d),
	"InstanceNorm3d":          instanceNormOf(nn.NewInstanceNorm3d),
	"BatchNorm3d":             ofOneSize(nn.NewBatchNorm3d, "num_features"),
	"BatchNorm1d":             ofOneSize(nn.NewBatchNorm1d, "num_features"),
	"BatchNorm2d":             ofOneSize(nn.NewBatchNorm2d, "num_features"),
	"LayerNorm":               ofShape(nn.NewLayerNorm),
	"RMSNorm":                 ofShape(nn.NewRMSNorm),
	"GroupNorm":               ofTwoSizes(nn.NewGroupNorm, "num_groups", "num_channels"),
	"RNN":                     ofTwoSizes(nn.NewRNN, "input_size", "hidden_size"),
	"GRU":                     ofTwoSizes(nn.NewGRU, "input_size", "hidden_size"),
	"LSTM":                    ofTwoSizes(nn.NewLSTM, "input_size", "hidden_size"),
	"RNNCell":                 ofTwoSizes(nn.NewRNNCell, "input_size", "hidden_size"),
	"GRUCell":                 ofTwoSizes(nn.NewGRUCell, "input_size", "hidden_size"),
	"LSTMCell":                ofTwoSizes(nn.NewLSTMCell, "input_size", "hidden_size"),
	"MultiheadAttention":      ofTwoSizes(nn.NewMultiheadAttention, "embed_dim", "num_heads"),
	"TransformerEncoderLayer": ofTwoSizes(nn.NewTransformerEncoderLayer, "d_model", "nhead"),
	"TransformerDecoderLayer": ofTwoSizes(nn.NewTransformerDecoderLayer, "d_model", "nhead"),
}

func (a *arguments) layer() module.Module { return value[module.Module](a.program, a.raw("layer")) }

var layerOps = map[string]binding{
	"layer": func(a *arguments) any {
		config, factory := a.nested("config"), tensor.Factory{DType: dtypeNamed(a.text("dtype")), Device: a.device}
		layer := choice(a, "kind", constructors)(config, append(layerOptions(config), nn.WithFactory(factory)))
		dict := state.Dict{}
		for key, ref := range as[map[string]any](a.raw("state")) {
			dict[key] = a.tensorAt(ref)
		}
		try(state.LoadDict(dict, layer))
		return layer
	},
	"set_training": func(a *arguments) any {
		if a.flag("training") {
			module.Train(a.layer())
		} else {
			module.Eval(a.layer())
		}
		return nil
	},
	"call": func(a *arguments) any { return forward(a.layer(), a.nested("inputs")) },
	"parameter_of": func(a *arguments) any {
		p, err := module.Lookup[*grad.Parameter](a.layer(), a.text("name"))
		try(err)
		a.parameters[p.Stored()] = p
		return p.Stored()
	},
	"state_of": func(a *arguments) any {
		dict, err := state.Snapshot(a.layer())
		try(err)
		return choice(a, "name", dict)
	},
}

func (a *arguments) lstmState() nn.State {
	if a.isNone("hx") {
		return nn.State{}
	}
	return nn.State{H: a.tensors("hx")[0], C: a.tensors("hx")[1]}
}

func forward(layer module.Module, in *arguments) []T {
	attend := func(mask, padding, causal string) nn.Attend {
		return nn.Attend{Mask: in.tensor(mask), KeyPadding: in.tensor(padding), Causal: in.flag(causal)}
	}
	switch layer := layer.(type) {
	case *nn.MultiheadAttention:
		query, key, sight := in.tensor("query"), in.tensor("key"), attend("attn_mask", "key_padding_mask", "is_causal")
		if in.flagOr("need_weights", true) {
			return tensors(layer.Forward(query, key, in.tensor("value"), sight), layer.Weights(query, key, sight).Mean(-3))
		}
		return tensors(layer.Forward(query, key, in.tensor("value"), sight))
	case *nn.TransformerEncoderLayer:
		return tensors(layer.ForwardWith(in.tensor("src"), attend("src_mask", "src_key_padding_mask", "is_causal")))
	case *nn.TransformerDecoderLayer:
		return tensors(layer.Forward(in.tensor("tgt"), in.tensor("memory"),
			attend("tgt_mask", "tgt_key_padding_mask", "tgt_is_causal"),
			attend("memory_mask", "memory_key_padding_mask", "memory_is_causal")))
	case *nn.LSTM:
		out, end := layer.Forward(in.input(), in.lstmState())
		return tensors(out, end.H, end.C)
	case *nn.LSTMCell:
		end := layer.Forward(in.input(), in.lstmState())
		return tensors(end.H, end.C)
	case *nn.Bilinear:
		return tensors(layer.Forward(in.tensor("input1"), in.tensor("input2")))
	case *nn.EmbeddingBag:
		return tensors(layer.ForwardWith(in.input(), in.tensor("offsets"), in.tensor("per_sample_weights")))
	case interface{ Forward(x, h T) T }:
		return tensors(layer.Forward(in.input(), in.tensor("hx")))
	case interface {
		Forward(T, nn.State) (T, nn.State)
	}:
		out, end := layer.Forward(in.input(), nn.State{H: in.tensor("hx")})
		return tensors(out, end.H)
	case *nn.RMSNorm:
		return tensors(layer.Forward(in.tensor("x")))
	}
	return tensors(as[nn.Layer](layer).Forward(in.input()))
}
