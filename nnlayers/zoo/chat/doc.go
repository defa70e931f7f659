// Package chat turns messages into a model's prompt with the model's own template, as
// apply_chat_template of transformers does.
//
// A [Conversation] streams replies and keeps its cache between them. A [Template] gives the text or
// the ids of a chat, and for fine-tuning a mask of the assistant's tokens.
//
// A template comes with a model, so it is not trusted: its depth, steps and output are limited. Nor
// is a message: a special token that is spelt out in one stays text.
package chat
