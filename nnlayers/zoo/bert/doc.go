// Package bert is BERT, a transformer that gives each token a state that depends on the whole text,
// and its near relatives DistilBERT, RoBERTa, XLM-RoBERTa and MPNet.
//
// All have the keys of Hugging Face's BertModel. Package pretrained loads and saves each under its
// own names, alone or under a head of the packages heads and sentence.
package bert
