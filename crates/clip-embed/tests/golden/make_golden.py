"""Write tiny seeded checkpoints, test images, and what transformers and Pillow make of them."""

import json
import shutil
import sys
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
# Pillow 13 resizes a tall image's columns first when it shrinks it, unlike torchvision and older
# Pillows. The tall one is small, so that all three agree.
SHAPES = {"wide": (121, 35), "tall": (21, 30), "small": (7, 9), "exact": (32, 32)}
TEXTS = [
    "a saddle",
    "Four WHEELS",
    "black/white stripes, (thin) & <bright>!",
    "a naïve café   façade",
    "a dog's 12 paws",
    "fur " * 60,
]
# Widths that no vector length divides, so that every kernel meets its edges.
TOWER = {"hidden_size": 36, "intermediate_size": 70, "num_hidden_layers": 2}
VISION = {**TOWER, "num_attention_heads": 3, "image_size": 32, "patch_size": 8}
CONTEXT = 40
TEXT = {**TOWER, "num_attention_heads": 2, "max_position_embeddings": CONTEXT}


def draw_images() -> list[Image.Image]:
    rng = np.random.default_rng(0)
    (HERE / "images").mkdir(exist_ok=True)
    images = []
    for name, size in SHAPES.items():
        blocks = Image.fromarray(rng.integers(0, 256, (7, 9, 3), dtype=np.uint8))
        images.append(blocks.resize(size, Image.Resampling.NEAREST))
        images[-1].save(HERE / "images" / f"{name}.png")
    for filter_ in (Image.Resampling.BICUBIC, Image.Resampling.BILINEAR):
        resized = images[0].resize((53, 48), filter_).crop((2, 0, 50, 48))
        resized.save(HERE / f"resized-{filter_.name.lower()}.png")
    return images


def clip_tokenizer() -> Any:
    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    learner = Tokenizer(models.BPE(end_of_word_suffix="</w>"))
    learner.pre_tokenizer = pre_tokenizers.Whitespace()
    learner.train([str(CORPUS)], trainers.BpeTrainer(vocab_size=120, end_of_word_suffix="</w>"))
    merges = [tuple(pair) for pair in json.loads(learner.to_str())["model"]["merges"]]
    words = [*alphabet, *(letter + "</w>" for letter in alphabet), *map("".join, merges)]
    words = [*dict.fromkeys(words), "<|startoftext|>", "<|endoftext|>"]
    return transformers.CLIPTokenizer({word: at for at, word in enumerate(words)}, merges)


def siglip_tokenizer(folder: Path) -> Any:
    """The reference tokenizer, and beside it a tokenizer.json that keeps all punctuation."""
    sentencepiece.SentencePieceTrainer.train(
        input=CORPUS, model_prefix=folder / "pieces", vocab_size=200, minloglevel=2,
        pad_id=0, eos_id=1, unk_id=2, bos_id=-1, normalization_rule_name="identity",
        character_coverage=1.0,
    )  # fmt: skip
    reference = transformers.SiglipTokenizer(str(folder / "pieces.model"))
    model = reference.sp_model
    pieces = [(model.id_to_piece(at), model.get_score(at)) for at in range(len(model))]
    fast = Tokenizer(models.Unigram(pieces, unk_id=2))
    fast.normalizer = normalizers.Sequence(
        [normalizers.Replace(Regex(r"\s+"), " "), normalizers.Strip()]
    )
    fast.pre_tokenizer = pre_tokenizers.Metaspace()
    fast.post_processor = processors.TemplateProcessing("$A </s>", special_tokens=[("</s>", 1)])
    fast.save(str(folder / "tokenizer.json"), pretty=False)
    for scrap in folder.glob("pieces.*"):
        scrap.unlink()
    return reference


def seeded(model: Any) -> Any:
    """transformers starts biases at zero and norms at one, which would hide mistakes in both."""
    torch.manual_seed(0)
    for name, parameter in model.named_parameters():
        is_gain = "norm" in name and name.endswith("weight")
        spread = parameter[0].numel() ** -0.5 if parameter.dim() > 1 else 0.2
        parameter.copy_((torch.randn_like(parameter) * spread + is_gain).half())
    return model.eval()


def expect(
    model: Any, tokenizer: Any, processor: Any, images: list[Image.Image], lowercase: bool = False
) -> dict[str, Any]:
    """The ids and unit embeddings that transformers gives."""
    context = model.config.text_config.max_position_embeddings
    tokens = tokenizer(
        [text.lower() for text in TEXTS] if lowercase else TEXTS,
        padding="max_length",
        max_length=context,
        truncation=True,
    )
    pixels = processor(images, return_tensors="pt").pixel_values
    output = model(input_ids=torch.tensor(tokens.input_ids), pixel_values=pixels)
    return {
        "texts": TEXTS,
        "ids": tokens.input_ids,
        "text_embeddings": output.text_embeds.double().numpy().round(7).tolist(),
        "image_embeddings": output.image_embeds.double().numpy().round(7).tolist(),
    }


def fresh(name: str) -> Path:
    shutil.rmtree(HERE / name, ignore_errors=True)
    (HERE / name).mkdir()
    return HERE / name


def write_clip(activation: str, images: list[Image.Image], *, old_layout: bool) -> None:
    folder, tokenizer = fresh(f"clip-{activation}"), clip_tokenizer()
    # Published configs give 2 as the end token, whatever it really is.
    text = {**TEXT, "vocab_size": len(tokenizer), "eos_token_id": 2, "bos_token_id": 0}
    config = transformers.CLIPConfig(
        text_config={**text, "hidden_act": activation},
        vision_config={**VISION, "hidden_act": activation},
        projection_dim=24,
    )
    model = seeded(transformers.CLIPModel(config))
    processor = transformers.CLIPImageProcessorPil(size=32, crop_size=32)
    (folder / "expected.json").write_text(json.dumps(expect(model, tokenizer, processor, images)))
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    if old_layout:
        config.save_pretrained(folder)
        extra = {"text_model.embeddings.position_ids": torch.arange(CONTEXT)[None]}
        torch.save({**model.half().state_dict(), **extra}, folder / "pytorch_model.bin")
        (folder / "preprocessor_config.json").write_text('{"size": 32, "crop_size": 32}\n')
    else:
        model.half().save_pretrained(folder)
        processor.save_pretrained(folder)


def write_siglip(images: list[Image.Image]) -> None:
    folder = fresh("siglip")
    tokenizer = siglip_tokenizer(folder)
    text = {**TEXT, "vocab_size": len(tokenizer), "eos_token_id": 1, "bos_token_id": None}
    config = transformers.SiglipConfig(text_config=text, vision_config=VISION)
    model = seeded(transformers.SiglipModel(config))
    processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32})
    (folder / "expected.json").write_text(json.dumps(expect(model, tokenizer, processor, images)))
    model.save_pretrained(folder)
    processor.save_pretrained(folder)


def write_siglip2(images: list[Image.Image]) -> None:
    """Gemma's kind of tokenizer, in shards, with one processor file as transformers 5 saves."""
    folder = fresh("siglip2")
    learner = Tokenizer(models.BPE(unk_token="<unk>", byte_fallback=True))
    learner.normalizer = normalizers.Replace(" ", "▁")
    reserved = ["<pad>", "<eos>", "<bos>", "<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    learner.train([str(CORPUS)], trainers.BpeTrainer(vocab_size=400, special_tokens=reserved))
    learned = json.loads(learner.to_str())["model"]
    merges = [tuple(pair) for pair in learned["merges"]]
    tokenizer = transformers.GemmaTokenizer(
        learned["vocab"], merges, add_bos_token=False, add_eos_token=True, padding_side="right"
    )
    text = {**TEXT, "vocab_size": len(tokenizer), "eos_token_id": 1, "bos_token_id": None}
    config = transformers.SiglipConfig(text_config=text, vision_config=VISION)
    model = seeded(transformers.SiglipModel(config))
    processor = transformers.SiglipImageProcessorPil(size={"height": 32, "width": 32}, resample=2)
    # The model was trained on lower case, which its saved processor does not apply.
    expected = expect(model, tokenizer, processor, images, lowercase=True)
    (folder / "expected.json").write_text(json.dumps(expected))
    model.half().save_pretrained(folder, max_shard_size="60KB")
    transformers.SiglipProcessor(processor, tokenizer).save_pretrained(folder)
    tokenizer.backend_tokenizer.save(str(folder / "tokenizer.json"), pretty=False)


if __name__ == "__main__":
    # Frozen models are tied to the bytes of "siglip", so name only the checkpoints to write.
    writers = {
        "clip-quick_gelu": lambda images: write_clip("quick_gelu", images, old_layout=True),
        "clip-gelu": lambda images: write_clip("gelu", images, old_layout=False),
        "siglip": write_siglip,
        "siglip2": write_siglip2,
    }
    with torch.no_grad():
        for name in sys.argv[1:]:
            writers[name](draw_images())
