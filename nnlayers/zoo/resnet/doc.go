// Package resnet is the residual network for images, with the keys of torchvision and timm.
//
// As in those, a bottleneck block takes its stride in the 3×3 convolution. [Model] is their
// classifier. [Body] is the ResNet of transformers, on which a vision.ImageClassifier stands.
package resnet
