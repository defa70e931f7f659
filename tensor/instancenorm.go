package tensor

// InstanceNorm is BatchNorm with each sample of t [batch, channels, ...] as a batch of its own.
// Training normalizes by the sample's statistics, and moves any running ones toward their mean over
// the batch. It is what PyTorch does by default.
func (t *Tensor) InstanceNorm(weight, bias *Tensor, options BatchNormOptions) *Tensor {
	t.needRankAtLeast(3)
	if !options.Training || options.RunningMean != nil && meet(t).Inferring() {
		return t.BatchNorm(weight, bias, options)
	}
	area := product(t.shape()[2:])
	if area < 2 {
		t.failf("needs more than one value in each channel of a sample")
	}
	o := t.checkBatchNorm(weight, bias, options)
	y := t.GroupNorm(max(t.Size(1), 1), weight, bias, o.Eps)
	if o.RunningMean != nil && t.Numel() > 0 && !y.core().Mode().Replaying() {
		channels := t.unmarked().wide().Flatten(2, -1)
		o.RunningMean.moveToward(channels.Mean(0, 2), o.Momentum)
		o.RunningVar.moveToward(channels.Var(2).Mean(0), o.Momentum)
	}
	return y
}
