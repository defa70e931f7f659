// Package finetune adapts a pretrained model to your data, as strut finetune does.
//
// What [Run] trains follows from the model and the data:
//
//   - an encoder and a file of labelled texts, or pairs of texts, give a text classifier;
//   - a vision model and a folder with a subfolder for each class give an image classifier;
//   - a decoder and texts or chats give a LoRA adapter in PEFT's format.
//
// The result is a folder that package pretrained and transformers load. docs/finetuning.md has the
// defaults.
package finetune
