package bert

import "cmp"

// A Family is BERT or one of its relatives.
type Family string

// The families.
const (
	BERT Family = ""
	// DistilBERT has no token types, no pooler and no dropout after attention.
	DistilBERT Family = "distilbert"
	// RoBERTa and XLMRoBERTa count positions from one past the id of padding.
	RoBERTa    Family = "roberta"
	XLMRoBERTa Family = "xlm-roberta"
	// MPNet counts as RoBERTa does, has no token types, and biases attention by distance.
	MPNet Family = "mpnet"
)

// Config gives a model's sizes. Its JSON names are those of Hugging Face's config.json.
type Config struct {
	Family  Family `json:"-"`
	Vocab   int    `json:"vocab_size"`
	Context int    `json:"max_position_embeddings"` // see [Model.MaxLength]
	Width   int    `json:"hidden_size"`
	Hidden  int    `json:"intermediate_size"` // the width inside each MLP
	Layers  int    `json:"num_hidden_layers"`
	Heads   int    `json:"num_attention_heads"`
	// Types counts the token types. Zero stands for 2.
	Types int `json:"type_vocab_size,omitempty"`
	// Buckets counts the rows of MPNet's table of distances. Zero stands for 32.
	Buckets int `json:"relative_attention_num_buckets,omitempty"`
	// Eps is that of the layer norms. Zero stands for 1e-12.
	Eps float64 `json:"layer_norm_eps,omitempty"`
	// Activation is that of the MLPs, by its name in transformers. Empty stands for "gelu".
	Activation string `json:"hidden_act,omitempty"`
	// Padding is the id whose vector does not train. Nil stands for none in BERT and DistilBERT,
	// and for 1 in the others.
	Padding *int `json:"pad_token_id,omitempty"`
	// Dropout applies to the embeddings and each branch, AttentionDropout to the attention weights.
	Dropout          float64 `json:"hidden_dropout_prob"`
	AttentionDropout float64 `json:"attention_probs_dropout_prob"`
	// ClassifierDropout is that of a classifying head. Nil stands for Dropout.
	ClassifierDropout *float64 `json:"classifier_dropout,omitempty"`
	// AnswerDropout is that of DistilBERT's head for answering questions.
	AnswerDropout float64 `json:"-"`
}

// distilConfig is Config in DistilBERT's spelling.
type distilConfig struct {
	Family            Family   `json:"-"`
	Vocab             int      `json:"vocab_size"`
	Context           int      `json:"max_position_embeddings"`
	Width             int      `json:"dim"`
	Hidden            int      `json:"hidden_dim"`
	Layers            int      `json:"n_layers"`
	Heads             int      `json:"n_heads"`
	Types             int      `json:"-"`
	Buckets           int      `json:"-"`
	Eps               float64  `json:"-"`
	Activation        string   `json:"activation,omitempty"`
	Padding           *int     `json:"pad_token_id,omitempty"`
	Dropout           float64  `json:"dropout"`
	AttentionDropout  float64  `json:"attention_dropout"`
	ClassifierDropout *float64 `json:"seq_classif_dropout,omitempty"`
	AnswerDropout     float64  `json:"qa_dropout"`
}

const defaultEps = 1e-12

func (c Config) eps() float64       { return cmp.Or(c.Eps, defaultEps) }
func (c Config) activation() string { return cmp.Or(c.Activation, "gelu") }

// positionPadding returns the row of padding in the table of positions, or nil if it has none.
func (c Config) positionPadding() *int {
	switch {
	case c.Family == BERT || c.Family == DistilBERT:
		return nil
	case c.Family == MPNet || c.Padding == nil:
		return new(1)
	}
	return c.Padding
}
