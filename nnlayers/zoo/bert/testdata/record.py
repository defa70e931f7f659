"""Tiny models of BERT and its relatives."""

import encoders
import zootest
from encoders import tiny

TINY = {
    "bert": lambda: tiny("BertModel", hidden_act="gelu_new", type_vocab_size=3, pad_token_id=2, layer_norm_eps=0.01),
    "distilbert": lambda: tiny("DistilBertModel", num_hidden_layers=2, activation="relu"),
    "roberta": lambda: tiny("RobertaModel", hidden_act="quick_gelu", type_vocab_size=1),
    "xlm-roberta": lambda: tiny("XLMRobertaModel", hidden_act="silu", pad_token_id=2),
    "mpnet": lambda: tiny("MPNetModel", hidden_size=4, max_position_embeddings=104),  # long enough for every bucket
}

zootest.main(TINY, encoders.inputs, encoders.states)
