// Package arch ties a model's structs to a Hugging Face folder.
//
// An architecture is one value, an [Of], in its model's own package. It says what config.json
// calls the model, how to build it, how the files' keys map to its own, and how to describe it for
// saving. Package pretrained lists those of the zoo, and takes others with WithArchitectures.
//
// docs/internals/adding-a-model.md has a whole example.
package arch
