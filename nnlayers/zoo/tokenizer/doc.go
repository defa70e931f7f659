// Package tokenizer turns text into a model's ids and back, exactly as Hugging Face transformers does.
//
// [Load] reads a model's folder. A text then passes through the stages of its tokenizer.json:
//
//  1. Added tokens, such as [MASK], are cut out of the text.
//  2. Normalizers rewrite the rest, for example in lower case.
//  3. Pre-tokenizers split it into words.
//  4. The model (BPE, WordPiece, Unigram or WordLevel) splits each word into tokens.
//  5. The post-processor frames the tokens, for example with [CLS] and [SEP].
//
// Decoders lead back from tokens to text. [Tokenizer.Encode] and [Tokenizer.Decode] cover the
// common case. [Tokenizer.Tokenize] adds offsets, pairs and truncation, [Tokenizer.Pad] makes a
// batch, and a [Stream] decodes while a model writes.
package tokenizer
