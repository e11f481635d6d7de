"""Converts a SmolLM2 checkpoint to an 8-bit GGUF file, without the weight of PyTorch."""

import argparse
import importlib
import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load_file

Json = dict[str, Any]
Weights = NDArray[np.float32]


def convert(checkpoint: Path, output: Path) -> None:
    config = read_json(checkpoint / "config.json")
    writer = gguf.GGUFWriter(output, arch="llama")
    describe_network(writer, config)
    describe_tokenizer(writer, checkpoint)
    add_weights(writer, checkpoint, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def describe_network(writer: gguf.GGUFWriter, config: Json) -> None:
    setters = {
        "hidden_size": writer.add_embedding_length,
        "intermediate_size": writer.add_feed_forward_length,
        "max_position_embeddings": writer.add_context_length,
        "num_attention_heads": writer.add_head_count,
        "num_hidden_layers": writer.add_block_count,
        "num_key_value_heads": writer.add_head_count_kv,
    }
    for key, setter in setters.items():
        setter(config[key])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def describe_tokenizer(writer: gguf.GGUFWriter, checkpoint: Path) -> None:
    tokenizer = read_json(checkpoint / "tokenizer.json")
    by_id = {number: token for token, number in tokenizer["model"]["vocab"].items()}
    kinds = [gguf.TokenType.NORMAL] * len(by_id)
    for added in tokenizer["added_tokens"]:
        kinds[added["id"]] = gguf.TokenType.CONTROL
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([by_id[number] for number in range(len(by_id))])
    writer.add_token_types(kinds)
    gguf.SpecialVocab(checkpoint, load_merges=True).add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, checkpoint: Path, config: Json) -> None:
    # Importing it gives NumPy the bfloat16 type that the checkpoint is stored in.
    importlib.import_module("ml_dtypes")
    names = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    eight_bit = gguf.GGMLQuantizationType.Q8_0
    for source, stored in load_file(checkpoint / "model.safetensors").items():
        name = names.get_name(source, try_suffixes=[".weight"])
        if name is None:
            raise SystemExit(f"{source} is not a tensor of a Llama network")
        weights = stored.astype(np.float32)
        if source.endswith(("q_proj.weight", "k_proj.weight")):
            weights = pair_rotary_rows(weights, head_size)
        if weights.ndim == 1:
            writer.add_tensor(name, weights)
        else:
            writer.add_tensor(
                name, gguf.quantize(weights, eight_bit), raw_dtype=eight_bit
            )


def pair_rotary_rows(weights: Weights, head_size: int) -> Weights:
    """The checkpoint rotates row i of a head with row i + half; llama.cpp rotates neighbours."""
    half = head_size // 2
    rows = [
        head + row + offset
        for head in range(0, len(weights), head_size)
        for row in range(half)
        for offset in (0, half)
    ]
    return weights[rows]


def read_json(path: Path) -> Json:
    document: Json = json.loads(path.read_bytes())
    return document


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checkpoint", type=Path, help="a folder with model.safetensors")
    parser.add_argument("output", type=Path, help="the GGUF file to write")
    arguments = parser.parse_args()
    convert(arguments.checkpoint, arguments.output)
