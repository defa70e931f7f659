// Package losses has the losses of torch.nn.functional that rank, embed, align or fit a
// distribution. The common ones, such as CrossEntropy and MSELoss, are methods of a tensor.
//
// Each takes the prediction first, and has PyTorch's name without "_loss". The zero
// tensor.Reduction takes the mean. Shapes that would broadcast to more terms are refused, and
// misuse panics with a *tensor.Error.
package losses
