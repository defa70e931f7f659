// Package sentence turns a text encoder into an embedding model, as sentence-transformers does: it
// pools the tokens' states, and passes the result through dense and normalizing layers.
//
// Package pretrained loads a [Model] from a folder of sentence-transformers, and saves one that
// loads there.
package sentence
