package prim

// The interfaces here are optional for a back end. The floating-point operands of a call are of
// dtypes that the back end Fuses, and all compute in the same one, which any Stats have. No
// operand is empty. Unless a field says otherwise, operands are contiguous, at any offset; "rows"
// stands for any number of leading dimensions.

// SoftmaxForm tells a softmax from its logarithm.
type SoftmaxForm uint8

// The forms.
const (
	Probabilities SoftmaxForm = iota
	LogProbabilities
)

// SoftmaxKernels normalize along the last dimension. A row that holds NaN or +Inf, or
// only -Inf, gives NaN.
type SoftmaxKernels interface {
	Softmax(form SoftmaxForm, y, x View)
	// SoftmaxGrad sets dx = y·(dy - Σ dy·y), or for LogProbabilities dy - eʸ·Σ dy.
	SoftmaxGrad(form SoftmaxForm, dx, dy, y View)
}

// CrossEntropy describes the losses of rows of logits. With m the largest logit of a row x and l =
// log Σ exp(x - m), its loss is l - (1-Smoothing)·(x[target] - m) - Smoothing·mean(x - m), where a
// Smoothing of zero drops the last term. A row whose target is Ignore has a loss and a gradient of
// zero, whatever it holds.
type CrossEntropy struct {
	Logits  View // [rows, classes]
	Targets View // [rows], Int64
	// Stats [rows, 2] carries m and l from the forward kernel to the backward one. Their sum
	// would round l away.
	Stats     View
	Ignore    int64
	Smoothing float64
}

// CrossEntropyKernels never hold log-probabilities.
type CrossEntropyKernels interface {
	// CrossEntropy fills losses [rows] and Stats. It reports a target out of range as Gather does.
	CrossEntropy(op CrossEntropy, losses View) error
	// CrossEntropyGrad sets dLogits = dLosses·(exp(x - m - l) - (1-Smoothing)·onehot -
	// Smoothing/classes).
	CrossEntropyGrad(op CrossEntropy, dLogits, dLosses View)
}

// Norm describes y = (x - mean)·scale·Weight + Bias along the last dimension, with scale =
// 1/√(mean((x - mean)²) + Eps).
type Norm struct {
	X            View // [rows, n]
	Weight, Bias View // [n], each optional; the backward kernel gets no Bias
	Stats        View // [rows, 2]: mean and scale, from the forward kernel to the backward one
	Eps          float64
	// Centered is set for a layer norm. An RMS norm takes the mean to be zero.
	Centered bool
}

// NormKernels are layer norm and RMS norm.
type NormKernels interface {
	Norm(op Norm, y View)
	// NormGrad overwrites those of dx, dWeight and dBias that are present.
	NormGrad(op Norm, dx, dWeight, dBias, dy View)
}

// GroupNormKernels take a Norm whose X is [batch, groups, channels of a group, area], with a row
// of Stats for each group of each sample, and a Weight and Bias for each channel.
type GroupNormKernels interface {
	GroupNorm(op Norm, y View)
	// GroupNormGrad overwrites those of dx, dWeight and dBias that are present.
	GroupNormGrad(op Norm, dx, dWeight, dBias, dy View)
}

// Attention describes Out = dropout(softmax(Scale·Query·Keyᵀ + Mask))·Value. A query that sees no
// key gives zeros, and gradients of zero. Query, Key, Value, Out and their gradients have dense
// rows and any other strides. If they have 16 bits, Stats and an added Mask are still Float32.
type Attention struct {
	Query View // [batch, heads, queries, width]
	Key   View // [batch, keyHeads, keys, width]; head h reads key head h / (heads/keyHeads)
	Value View // [batch, keyHeads, keys, valueWidth]
	Out   View // [batch, heads, queries, valueWidth]
	// Mask [batch, heads, queries, keys] is optional and has any strides. A Bool one hides a
	// key where it is false.
	Mask View
	// Stats [batch, heads, queries, 2] carries each row's largest score m and 1/Σ exp(score - m)
	// from the forward kernel to the backward one, or two zeros if the row sees no key.
	Stats View
	Scale float64
	// Query i sees key j only if j ≤ i + Diagonal. It is negative if there are more queries than
	// keys to align with, and equals keys if attention is not causal.
	Diagonal int
	// Dropout, if not nil, is a Bernoulli draw of [batch, heads, queries, keys] that
	// multiplies the probabilities.
	Dropout *Draw
}

// AttentionKernels need memory linear in the number of queries and keys.
type AttentionKernels interface {
	// Attention fills Out and Stats.
	Attention(op Attention)
	// AttentionGrad overwrites all three gradients.
	AttentionGrad(op Attention, dQuery, dKey, dValue, dOut View)
}

// RotationKernels turn pairs of features, and read 16 bits where the back end Fuses them.
type RotationKernels interface {
	// Rotate turns the pairs of x [rows, 2·pairs] by cos and sin [rows, pairs], which have the
	// compute type. Pairs are neighbours if interleaved, and else lie in the two halves of a row.
	// All have dense rows and any other strides.
	Rotate(y, x, cos, sin View, interleaved bool)
}
