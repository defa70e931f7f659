// Package pretrained loads models and tokenizers from a folder or by their Hugging Face name, saves
// them so that transformers and timm load them, and generates text.
//
// The models are in packages of their own, which import neither a tokenizer nor net/http.
// [WithArchitectures] lets [Load] and [Save] handle yours too.
//
// docs/pretrained.md lists what is supported, and the HF_* variables that steer downloads.
package pretrained
