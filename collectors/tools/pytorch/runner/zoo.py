"""Models by name, made offline from the definitions in torchvision, timm, transformers and
diffusers. Only the package that a model needs is imported."""

from __future__ import annotations

import difflib
import importlib
import inspect
import os
import re
import sys
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn

import prune
import weights

Params = Mapping[str, Any]
Shape = tuple[int, ...]

# The packages read these when they are imported.
OFFLINE = {
    "HF_HUB_OFFLINE": "1",
    "TRANSFORMERS_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "USE_HUB_KERNELS": "0",
}
ALIASES = {"bert_base": "transformers:bert", "sd_unet": "diffusers:sd_unet"}
NAME = re.compile(r"(?:(\w+):)?(\w[\w.-]*)", re.ASCII)


class Unsupported(Exception):
    """The model cannot be made with this Python's packages. A wrong request is a ValueError."""


@dataclass(frozen=True)
class Input:
    name: str
    item: Shape  # the usual dimensions after the batch
    is_sequence: bool = False  # whether the first of those counts tokens
    below: int | None = None  # the bound of whole numbers; None for normally distributed reals


@dataclass
class Model:
    module: nn.Module
    specs: tuple[Input, ...]

    @property
    def input_names(self) -> tuple[str, ...]:
        return tuple(spec.name for spec in self.specs)

    @property
    def open_axes(self) -> tuple[dict[int, str], ...]:
        """For each input in turn."""
        return tuple(
            {0: "batch", 1: "sequence"} if spec.is_sequence else {0: "batch"} for spec in self.specs
        )

    def inputs(self, params: Params) -> tuple[Tensor, ...]:
        """`batch` and `sequence` prevail over `input`, since a device may have a share."""
        given = given_shapes(params)
        if "" in given:
            given[self.specs[0].name] = given.pop("")
        for name in given.keys() - set(self.input_names):
            raise ValueError(f'the model has no input "{name}", only {", ".join(self.input_names)}')
        if params.get("sequence") and not any(spec.is_sequence for spec in self.specs):
            raise ValueError('the model takes no text, so leave out "sequence"')
        batch = params.get("batch") or next(iter(given.values()), (1,))[0]
        tensors = []
        for spec in self.specs:
            shape = [batch, *given.get(spec.name, (batch, *spec.item))[1:]]
            if len(shape) != 1 + len(spec.item):
                usual = "x".join(map(str, (batch, *spec.item)))
                raise ValueError(f'"input" must give {spec.name} dimensions like {usual}')
            if spec.is_sequence:
                shape[1] = params.get("sequence") or shape[1]
            generator = weights.seeded(spec.name)
            if spec.below is None:
                tensors.append(torch.randn(shape, generator=generator))
            else:  # TensorRT has 64-bit inputs only from version 10
                tensors.append(torch.randint(spec.below, shape, generator=generator).int())
        return tuple(tensors)


class Adapter(nn.Module):
    """Gives its tensors to a model by keyword, and returns the first of the model's results."""

    def __init__(self, name: str, inner: nn.Module, keywords: Mapping[str, int]) -> None:
        super().__init__()
        self.inner_name, self.keywords = name.replace("-", "_"), dict(keywords)
        self.add_module(self.inner_name, inner)

    def forward(self, *tensors: Tensor) -> Tensor:
        inner = getattr(self, self.inner_name)
        result = inner(**{key: tensors[at] for key, at in self.keywords.items()})
        return next(iter(result.values())) if isinstance(result, dict) else result[0]


def given_shapes(params: Params) -> dict[str, Shape]:
    """The parameter `input` by name, which is "" if it gives none."""
    parts = (part.rpartition(":") for part in (params.get("input") or "").split(",") if part)
    return {name: tuple(map(int, sizes.split("x"))) for name, _, sizes in parts}


def item_shape(params: Params, usual: Shape) -> Shape:
    given = next(iter(given_shapes(params).values()), ())[1:]
    return given if len(given) == len(usual) else usual


def package(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        remedy = f"{sys.executable} -m pip install {name}"
        raise Unsupported(f"the model needs {name} ({error}); install it with {remedy}") from None


def unknown(name: str, known: Iterable[str], where: str) -> ValueError:
    near = difflib.get_close_matches(name.lower(), sorted(set(known)), n=3)
    hint = f"; did you mean {' or '.join(near)}?" if near else ""
    return ValueError(f'there is no model "{name}" in {where}{hint}')


def from_torchvision(name: str, params: Params) -> Model:
    models = package("torchvision").models
    if name not in models.list_models():
        raise unknown(name, models.list_models(), "torchvision")
    family = models.get_model_builder(name).__module__.split(".")[2]
    if family in ("detection", "optical_flow", "quantization"):
        raise Unsupported(
            f"torchvision's {family} models cannot be made by name; give {name} as an ONNX file"
        )
    preset = models.get_model_weights(name).DEFAULT.transforms.keywords
    size = preset.get("crop_size") or preset["resize_size"]
    item = item_shape(params, (3, 16, *size) if family == "video" else (3, size, size))
    options: dict[str, dict[str, Any]] = {
        "inception": {"aux_logits": False, "init_weights": False},
        "googlenet": {"aux_logits": False, "init_weights": False},
        "vision_transformer": {"image_size": item[-1]},
        "segmentation": {"weights_backbone": None},
    }
    module = models.get_model(name, weights=None, **options.get(family, {}))
    if family == "segmentation":
        keyword = next(iter(inspect.signature(module.forward).parameters))
        module = Adapter("model", module, {keyword: 0})
    return Model(module, (Input("input", (3, *item[1:])),))


def from_timm(name: str, params: Params) -> Model:
    timm = package("timm")
    if not timm.is_model(name):
        raise unknown(name, timm.list_models(), "timm")
    config = timm.models.get_pretrained_cfg(name)
    item = item_shape(params, tuple(config.input_size) if config else (3, 224, 224))
    resized = config and config.fixed_input_size and item[1:] != tuple(config.input_size[1:])
    options = {"img_size": item[1:]} if resized else {}
    module = timm.create_model(name, pretrained=False, in_chans=item[0], **options)
    return Model(module, (Input("input", item),))


def from_transformers(name: str, params: Params) -> Model:
    transformers = package("transformers")
    classes = importlib.import_module("transformers.models.auto.modeling_auto").MODEL_MAPPING_NAMES
    if name not in classes:
        raise unknown(name, classes, "transformers")
    config = transformers.AutoConfig.for_model(name)
    config.use_cache = False
    maker = transformers.MODEL_MAPPING[type(config)]
    maker = maker[0] if isinstance(maker, tuple) else maker
    first = maker.main_input_name
    if first == "input_ids" and hasattr(config, "vocab_size"):
        spec = Input(first, (128,), is_sequence=True, below=config.vocab_size)
        sequence = max(params.get("sequence") or 0, item_shape(params, spec.item)[0])
        # Some count their positions from after the padding token's number.
        positions = sequence + (0 if name == "bert" else 2)
        if 0 < getattr(config, "max_position_embeddings", 0) < positions:
            config.max_position_embeddings = positions
    elif first == "pixel_values":
        size = getattr(config, "image_size", 224)
        sides = (size, size) if isinstance(size, int) else tuple(size)
        spec = Input(first, item_shape(params, (getattr(config, "num_channels", 3), *sides)))
        if spec.item[1:] != sides:
            config.image_size = spec.item[1] if spec.item[1] == spec.item[2] else spec.item[1:]
    else:
        raise Unsupported(f"{name} takes neither just text nor just images; give an ONNX file")
    keywords = {first: 0}
    if config.is_encoder_decoder and spec.is_sequence:
        keywords["decoder_input_ids"] = 0
    # An exporter would drop the pooler, whose result is not returned, while PyTorch would run it.
    pools = "add_pooling_layer" in inspect.signature(maker.__init__).parameters
    module = maker(config, **({"add_pooling_layer": False} if pools else {}))
    return Model(Adapter(name, module, keywords), (spec,))


def from_diffusers(name: str, params: Params) -> Model:
    """The class's defaults, but for these two, are Stable Diffusion 1.x."""
    if name != "sd_unet":
        raise unknown(name, ["sd_unet"], "diffusers")
    unet = package("diffusers").UNet2DConditionModel(sample_size=64, cross_attention_dim=768)
    specs = (
        Input("sample", (4, 64, 64)),
        Input("timestep", (), below=1000),
        Input("encoder_hidden_states", (77, 768), is_sequence=True),
    )
    return Model(Adapter("unet", unet, {spec.name: at for at, spec in enumerate(specs)}), specs)


def from_either(name: str, params: Params) -> Model:
    known = package("torchvision").models.list_models()  # timm needs it too
    if name in known:
        return from_torchvision(name, params)
    try:
        timm = package("timm")
    except Unsupported as error:
        near = unknown(name, [*ALIASES, *known], "torchvision")
        raise Unsupported(f"{near} (if it is one of timm's, {error})") from None
    if timm.is_model(name):
        return from_timm(name, params)
    raise unknown(name, [*ALIASES, *known, *timm.list_models()], "torchvision or timm")


SOURCES: dict[str, Callable[[str, Params], Model]] = {
    "": from_either,
    "torchvision": from_torchvision,
    "timm": from_timm,
    "transformers": from_transformers,
    "diffusers": from_diffusers,
}


def build(params: Params) -> Model:
    """The model in fp32 and eval mode, on the CPU. Its weights do not depend on the batch."""
    os.environ.update(OFFLINE)
    name: str = params["model"]
    match = NAME.fullmatch(ALIASES.get(name, name))
    if not match or (match[1] or "") not in SOURCES:
        raise ValueError(f'"{name}" is not the name of a model')
    torch.manual_seed(0)
    with weights.Unfilled():
        model = SOURCES[match[1] or ""](match[2], params)
    model.module.eval()
    weights.randomise(model.module)
    if params.get("sparsity") == "2:4" and not prune.prune(model.module):
        raise Unsupported(f"{name} has no layer that can be pruned to 2:4")
    weights.calibrate(model.module, model.inputs({**params, "batch": 1}))
    return model
