// Package modernbert is ModernBERT, a text encoder with rotary positions in which most layers attend
// only to the tokens nearby.
//
// Its keys are those of Hugging Face's ModernBertModel. Package pretrained loads and saves it, alone
// or under a head of the packages heads and sentence.
package modernbert
