"""Write tiny seeded checkpoints, test images, and the outputs of transformers and Pillow for them.

Name the checkpoints to write, as in `python make_golden.py siglip2 clip-gelu`. The project's frozen
models depend on the exact bytes of `siglip`, so that one must not be written again.
"""

import json
import shutil
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import sentencepiece
import torch
import transformers
from PIL import Image
from tokenizers import Regex, Tokenizer, models, normalizers, pre_tokenizers, processors, trainers

HERE = Path(__file__).parent
CORPUS = HERE.parents[3] / "concepts" / "cifar10.txt"

# When Pillow 13 shrinks a tall image it resizes the columns first, unlike torchvision and older
# versions. The tall image is small enough to be enlarged instead, so that all three agree.
IMAGE_SIZES = {"wide": (121, 35), "tall": (21, 30), "small": (7, 9), "exact": (32, 32)}
TEXTS = [
    "a saddle",
    "Four WHEELS",
    "black/white stripes, (thin) & <bright>!",
    "a naïve café   façade",
    "a dog's 12 paws",
    "fur " * 60,
]

# No vector length divides these widths, so every kernel has to handle a partial vector.
TOWER = {"hidden_size": 36, "intermediate_size": 70, "num_hidden_layers": 2}
VISION = {**TOWER, "num_attention_heads": 3, "image_size": 32, "patch_size": 8}
CONTEXT_LENGTH = 40
TEXT = {**TOWER, "num_attention_heads": 2, "max_position_embeddings": CONTEXT_LENGTH}


def write_images() -> list[Image.Image]:
    """Write and return the test images, which are grids of random colours."""
    rng = np.random.default_rng(0)
    (HERE / "images").mkdir(exist_ok=True)

    images = []
    for name, size in IMAGE_SIZES.items():
        colours = Image.fromarray(rng.integers(0, 256, (7, 9, 3), dtype=np.uint8))
        image = colours.resize(size, Image.Resampling.NEAREST)
        image.save(HERE / "images" / f"{name}.png")
        images.append(image)
    return images


def write_resized(image: Image.Image) -> None:
    """Write the central square of the image as Pillow resizes it with each filter."""
    for resampling in (Image.Resampling.BICUBIC, Image.Resampling.BILINEAR):
        square = image.resize((53, 48), resampling).crop((2, 0, 50, 48))
        square.save(HERE / f"resized-{resampling.name.lower()}.png")


def train_bpe(tokenizer: Any, trainer: Any) -> tuple[dict[str, int], list[tuple[str, ...]]]:
    """Train a BPE tokenizer on the corpus, and return its vocabulary and its merges."""
    tokenizer.train([str(CORPUS)], trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return model["vocab"], [tuple(pair) for pair in model["merges"]]


def clip_tokenizer() -> Any:
    """Return a small byte-level BPE tokenizer with CLIP's special tokens."""
    learner = Tokenizer(models.BPE(end_of_word_suffix="</w>"))
    learner.pre_tokenizer = pre_tokenizers.Whitespace()
    _, merges = train_bpe(learner, trainers.BpeTrainer(vocab_size=120, end_of_word_suffix="</w>"))

    letters = sorted(pre_tokenizers.ByteLevel.alphabet())
    final_letters = [letter + "</w>" for letter in letters]
    merged = ["".join(pair) for pair in merges]
    distinct_tokens = dict.fromkeys([*letters, *final_letters, *merged])
    tokens = [*distinct_tokens, "<|startoftext|>", "<|endoftext|>"]

    vocabulary = {token: index for index, token in enumerate(tokens)}
    return transformers.CLIPTokenizer(vocabulary, merges)


def siglip_tokenizer(folder: Path) -> Any:
    """Return SigLIP's reference tokenizer, trained on the corpus with `folder` as scratch space."""
    sentencepiece.SentencePieceTrainer.train(
        input=CORPUS,
        model_prefix=folder / "pieces",
        vocab_size=200,
        minloglevel=2,
        pad_id=0,
        eos_id=1,
        unk_id=2,
        bos_id=-1,
        normalization_rule_name="identity",
        character_coverage=1.0,
    )
    tokenizer = transformers.SiglipTokenizer(str(folder / "pieces.model"))

    for scratch_file in folder.glob("pieces.*"):
        scratch_file.unlink()
    return tokenizer


def write_siglip_tokenizer_json(folder: Path, reference: Any) -> None:
    """Write a tokenizer.json with the reference's pieces, which keeps the punctuation it drops."""
    model = reference.sp_model
    pieces = [(model.id_to_piece(index), model.get_score(index)) for index in range(len(model))]

    fast = Tokenizer(models.Unigram(pieces, unk_id=2))
    collapse_spaces = normalizers.Replace(Regex(r"\s+"), " ")
    fast.normalizer = normalizers.Sequence([collapse_spaces, normalizers.Strip()])
    fast.pre_tokenizer = pre_tokenizers.Metaspace()
    fast.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    fast.save(str(folder / "tokenizer.json"), pretty=False)


def siglip2_tokenizer() -> Any:
    """Return a small tokenizer of Gemma's kind, which SigLIP 2 uses."""
    learner = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True))
    learner.normalizer = normalizers.Replace(" ", "▁")

    byte_tokens = [f"<0x{byte:02X}>" for byte in range(256)]
    reserved = ["<pad>", "<eos>", "<bos>", "<unk>", *byte_tokens]
    trainer = trainers.BpeTrainer(vocab_size=400, special_tokens=reserved)
    vocabulary, merges = train_bpe(learner, trainer)

    return transformers.GemmaTokenizer(
        vocabulary, merges, add_bos_token=False, add_eos_token=True, padding_side="right"
    )


def randomised(model: Any) -> Any:
    """Give every parameter seeded random values that f16 can hold, and return the model.

    transformers starts biases at zero and norms at one, which would hide mistakes in both.
    """
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        is_norm_gain = "norm" in name and name.endswith("weight")
        mean = 1 if is_norm_gain else 0
        deviation = parameter[0].numel() ** -0.5 if parameter.dim() > 1 else 0.2

        values = torch.randn_like(parameter) * deviation + mean
        parameter.copy_(values.half())
    return model.eval()


def siglip_model(tokenizer: Any) -> Any:
    """Return a tiny SigLIP for this tokenizer. SigLIP 2 has the same architecture."""
    text = {**TEXT, "vocab_size": len(tokenizer), "eos_token_id": 1, "bos_token_id": None}
    config = transformers.SiglipConfig(text_config=text, vision_config=VISION)
    return randomised(transformers.SiglipModel(config))


def write_expected(
    folder: Path,
    model: Any,
    tokenizer: Any,
    processor: Any,
    images: list[Image.Image],
    *,
    lowercase: bool = False,
) -> None:
    """Write expected.json, with the token ids and unit-norm embeddings that transformers gives."""
    texts = [text.lower() for text in TEXTS] if lowercase else TEXTS
    tokens = tokenizer(texts, padding="max_length", max_length=CONTEXT_LENGTH, truncation=True)
    pixels = processor(images, return_tensors="pt").pixel_values
    output = model(input_ids=torch.tensor(tokens.input_ids), pixel_values=pixels)

    expected = {
        "texts": TEXTS,
        "ids": tokens.input_ids,
        "text_embeddings": output.text_embeds.double().numpy().round(7).tolist(),
        "image_embeddings": output.image_embeds.double().numpy().round(7).tolist(),
    }
    (folder / "expected.json").write_text(json.dumps(expected))


def empty_folder(name: str) -> Path:
    """Create a checkpoint's folder, deleting whatever it held."""
    folder = HERE / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    return folder


def write_clip(images: list[Image.Image], *, activation: str, old_layout: bool) -> None:
    """Write a CLIP. The old layout has pickled weights, and sizes that are bare numbers."""
    folder = empty_folder(f"clip-{activation}")
    tokenizer = clip_tokenizer()

    # Published configs give 2 as the end token, whatever it really is.
    text = {**TEXT, "vocab_size": len(tokenizer), "eos_token_id": 2, "bos_token_id": 0}
    config = transformers.CLIPConfig(
        text_config={**text, "hidden_act": activation},
        vision_config={**VISION, "hidden_act": activation},
        projection_dim=24,
    )
    model = randomised(transformers.CLIPModel(config))
    processor = transformers.CLIPImageProcessorPil(size=32, crop_size=32)
    write_expected(folder, model, tokenizer, processor, images)

    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    if old_layout:
        config.save_pretrained(folder)
        position_ids = {"text_model.embeddings.position_ids": torch.arange(CONTEXT_LENGTH)[None]}
        torch.save({**model.half().state_dict(), **position_ids}, folder / "pytorch_model.bin")
        (folder / "preprocessor_config.json").write_text('{"size": 32, "crop_size": 32}\n')
    else:
        model.half().save_pretrained(folder)
        processor.save_pretrained(folder)


def write_siglip(images: list[Image.Image]) -> None:
    """Write a SigLIP with f32 weights in one file."""
    folder = empty_folder("siglip")
    tokenizer = siglip_tokenizer(folder)
    model = siglip_model(tokenizer)
    processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    write_expected(folder, model, tokenizer, processor, images)

    write_siglip_tokenizer_json(folder, tokenizer)
    model.save_pretrained(folder)
    processor.save_pretrained(folder)


def write_siglip2(images: list[Image.Image]) -> None:
    """Write a SigLIP 2 with sharded weights, and one processor file as transformers 5 saves it."""
    folder = empty_folder("siglip2")
    tokenizer = siglip2_tokenizer()
    model = siglip_model(tokenizer)
    processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32}, resample=2)

    # The real model was trained on lower-case texts, though its saved processor keeps the case.
    write_expected(folder, model, tokenizer, processor, images, lowercase=True)

    model.half().save_pretrained(folder, max_shard_size="60KB")
    transformers.SiglipProcessor(processor, tokenizer).save_pretrained(folder)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)


def main() -> None:
    writers: dict[str, Callable[[list[Image.Image]], None]] = {
        "clip-quick_gelu": partial(write_clip, activation="quick_gelu", old_layout=True),
        "clip-gelu": partial(write_clip, activation="gelu", old_layout=False),
        "siglip": write_siglip,
        "siglip2": write_siglip2,
    }

    for name in sys.argv[1:]:
        images = write_images()
        write_resized(images[0])
        writers[name](images)


if __name__ == "__main__":
    with torch.no_grad():
        main()
