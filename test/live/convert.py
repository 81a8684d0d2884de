"""Downloads a SmolLM2 model from its publisher, and writes it as the 8-bit GGUF file that the servers load.

Usage: convert.py <repository> <revision> <output file>
"""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 (teaches NumPy the weights' bfloat16)
import numpy as np
from huggingface_hub import snapshot_download
from safetensors.numpy import load_file

repository, revision, output = sys.argv[1:]
files = ["config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"]
folder = Path(snapshot_download(repository, revision=revision, allow_patterns=files))
config, tokenizer, tokenizer_config = (json.loads((folder / name).read_text("utf-8")) for name in files[:3])

writer = gguf.GGUFWriter(output, "llama")
writer.add_name(repository.split("/")[1])
writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
writer.add_context_length(config["max_position_embeddings"])
writer.add_embedding_length(config["hidden_size"])
writer.add_feed_forward_length(config["intermediate_size"])
writer.add_block_count(config["num_hidden_layers"])
writer.add_head_count(config["num_attention_heads"])
writer.add_head_count_kv(config["num_key_value_heads"])
writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
writer.add_rope_freq_base(config["rope_theta"])
writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])

vocabulary = tokenizer["model"]["vocab"]
tokens = sorted(vocabulary, key=vocabulary.get)
special = {token["content"] for token in tokenizer["added_tokens"]}
writer.add_tokenizer_model("gpt2")
writer.add_tokenizer_pre("smollm")
writer.add_token_list(tokens)
writer.add_token_types([gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens])
writer.add_token_merges(tokenizer["model"]["merges"])
writer.add_bos_token_id(config["bos_token_id"])
writer.add_eos_token_id(config["eos_token_id"])
writer.add_add_bos_token(False)
writer.add_chat_template(tokenizer_config["chat_template"])

HEADS = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
for source, stored in load_file(folder / "model.safetensors").items():
    weights = stored.astype(np.float32)
    heads = HEADS.get(source.split(".")[-2])
    if heads:
        # The publisher rotates a head's two halves against each other, and llama.cpp its neighbouring rows.
        rows = np.arange(len(weights)).reshape(heads, 2, -1).transpose(0, 2, 1)
        weights = weights[rows.flatten()]
    name = names.get_name(source, try_suffixes=(".weight",))
    if weights.ndim == 1:
        writer.add_tensor(name, weights)
    else:
        kind = gguf.GGMLQuantizationType.Q8_0
        writer.add_tensor(name, gguf.quantize(weights, kind), raw_dtype=kind)

writer.write_header_to_file()
writer.write_kv_data_to_file()
writer.write_tensors_to_file()
writer.close()
