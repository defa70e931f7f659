"""Tiny models with each head of each family."""

from functools import partial
from typing import Any

import encoders
import torch
import zootest
from zootest import Model, Tensors

LABELS = {"id2label": {0: "a", 1: "b", 2: "c"}}
MEAN = {"classifier_pooling": "mean", "classifier_bias": True, "classifier_activation": "silu"}

MODELS: dict[str, tuple[str, dict[str, Any]]] = {
    "bert-sequence": ("BertForSequenceClassification", LABELS | {"num_hidden_layers": 2}),
    "bert-reranker": ("BertForSequenceClassification", {"num_labels": 1}),
    "bert-token": ("BertForTokenClassification", LABELS),
    "bert-masked": ("BertForMaskedLM", {"hidden_act": "relu"}),
    "distilbert-untied": ("DistilBertForMaskedLM", {"tie_word_embeddings": False}),
    "distilbert-sequence": ("DistilBertForSequenceClassification", {}),
    "distilbert-answer": ("DistilBertForQuestionAnswering", {}),
    "distilbert-masked": ("DistilBertForMaskedLM", {}),
    "roberta-multilabel": ("RobertaForSequenceClassification", LABELS | {"problem_type": "multi_label_classification"}),
    "xlm-roberta-masked": ("XLMRobertaForMaskedLM", {"hidden_act": "relu"}),
    "mpnet-regression": ("MPNetForSequenceClassification", {"problem_type": "regression"}),
    "mpnet-masked": ("MPNetForMaskedLM", {}),
    "modernbert-sequence": ("ModernBertForSequenceClassification", LABELS | MEAN),
    "modernbert-answer": ("ModernBertForQuestionAnswering", {}),
    "modernbert-masked": ("ModernBertForMaskedLM", {}),
}


def inputs(model: Model) -> Tensors:
    x, config, name = encoders.inputs(model), model.config, type(model).__name__
    if name.endswith("Answering"):
        x["targets"] = torch.tensor([2])
    elif not name.endswith("SequenceClassification"):
        classes = config.vocab_size if name.endswith("LM") else config.num_labels
        x["targets"] = torch.randint(0, classes, x["ids"].shape).masked_fill(x["mask"] == 0, -100)
        x["targets"][:, 1] = -100
    elif config.num_labels == 1 or config.problem_type in ("regression", "multi_label_classification"):
        x["targets"] = torch.rand(2, config.num_labels)
    else:
        x["targets"] = torch.randint(0, config.num_labels, (2,))
    return x


def run(model: Model, x: Tensors) -> Tensors:
    if type(model).__name__.endswith("Answering"):
        output = encoders.call(model, x)
        # The first text has no padding, which transformers would count among the candidates.
        first = {key: t[:1] for key, t in x.items()}
        loss = encoders.call(model, first, start_positions=x["targets"], end_positions=x["targets"] + 1).loss
        return {"start": encoders.unpadded(output.start_logits, x), "end": encoders.unpadded(output.end_logits, x), "loss": loss}
    output = encoders.call(model, x, labels=x["targets"])
    return {"logits": output.logits if output.logits.dim() == 2 else encoders.unpadded(output.logits, x), "loss": output.loss}


zootest.main({name: partial(encoders.tiny, kind, **settings) for name, (kind, settings) in MODELS.items()}, inputs, run)
