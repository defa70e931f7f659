// Package tasks takes texts, images or sounds to a pretrained model's answers, as plain Go values.
//
//	embedder, err := tasks.LoadEmbedder(ctx, "sentence-transformers/all-MiniLM-L6-v2")
//	vectors, err := embedder.Embed(ctx, texts)
//
// Each Load function takes the name and the options of [pretrained.Load]. [LoadPredictor] picks the
// task from the model. Set a task's fields before its first use; from then on any number of
// goroutines may share it.
//
// Results are in the order of the inputs, and up to rounding they do not depend on the other
// inputs. An input that cannot be read, or is too long, gives an [*InputError]. See docs/tasks.md.
package tasks
