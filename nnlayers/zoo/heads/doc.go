// Package heads has the models that put a text encoder to a task: [SequenceClassifier],
// [TokenClassifier], [QuestionAnswerer] and [MaskedLM]. Each is written once, and stands on any
// [Encoder], such as those of the packages bert and modernbert.
//
// Package pretrained loads and saves them as the classes of transformers, such as
// BertForSequenceClassification. The constructors put a new head on an encoder that you have.
//
// All take ids [batch, length], a mask that is zero at padding, and the token types. The last two
// may be nil. Any number of goroutines may run a model at once.
package heads
