"""Network functions."""

import torch.nn.functional as F

from .table import op

op("linear", lambda input, weight, bias=None: F.linear(input, weight, bias))
op("embedding", lambda input, indices, padding_idx=None: F.embedding(indices, input, padding_idx))
op("layer_norm", lambda input, normalized_shape, weight=None, bias=None, eps=1e-5:
   F.layer_norm(input, normalized_shape, weight, bias, eps))
op("rms_norm", lambda input, normalized_shape, weight=None, eps=1e-6: F.rms_norm(input, normalized_shape, weight, eps))
op("group_norm", lambda input, num_groups, weight=None, bias=None, eps=1e-5: F.group_norm(input, num_groups, weight, bias, eps))
op("attention", lambda query, key, value, attn_mask=None, is_causal=False, scale=None, enable_gqa=False:
   F.scaled_dot_product_attention(query, key, value, attn_mask, is_causal=is_causal, scale=scale, enable_gqa=enable_gqa))
