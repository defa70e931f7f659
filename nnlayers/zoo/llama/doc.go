// Package llama is the decoder of Llama and its relatives: RMS norms, rotary positions, grouped
// queries and a gated MLP. [Config.Family] chooses among Llama (which includes SmolLM), Mistral,
// Qwen2, Qwen3, Gemma 3 and Phi-3.
//
// Its keys are those of Hugging Face's LlamaForCausalLM and the like. Package pretrained loads and
// saves it.
package llama
