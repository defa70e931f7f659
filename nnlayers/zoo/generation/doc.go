// Package generation writes tokens with a model, in one loop for all models: greedily, by sampling
// or by beam search, with the settings of transformers in the same order.
//
// [Continue] and [Session] run a decoder. Any other model, such as an encoder-decoder, is a [Reader]
// in a [Loop]. [SettingsOf] reads the settings that came with a model.
//
// The package knows no tokenizer. For text, see pretrained.Complete.
package generation
