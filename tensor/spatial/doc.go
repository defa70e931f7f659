// Package spatial has the functions of torch.nn.functional that move pixels about: sampling at
// given places, cutting into patches and back, trading channels for pixels, and unpooling.
// Convolutions, pools and Interpolate are methods of a tensor.
//
// Inputs are [batch, channels, ...]. Everything is differentiable to any order, and misuse panics
// with a *tensor.Error.
package spatial
