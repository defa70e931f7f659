"""Writes reference.zip: small images, and what Pillow, transformers and timm make of them."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import timm.data
import transformers
from PIL import Image, ImageOps

archive = zipfile.ZipFile(Path(__file__).with_name("reference.zip"), "w", zipfile.ZIP_DEFLATED)
random = np.random.default_rng(0)


def noise(width: int, height: int) -> Image.Image:
    return Image.fromarray(random.integers(0, 256, (height, width, 4), dtype=np.uint8))


def put(name: str, content: bytes | str) -> None:
    archive.writestr(zipfile.ZipInfo(name), content, zipfile.ZIP_DEFLATED)


def save(name: str, image: Image.Image, **options: object) -> io.BytesIO:
    file = io.BytesIO()
    image.save(file, Image.registered_extensions()[Path(name).suffix], **options)
    put(name, file.getvalue())
    return file


def decoded(name: str, image: Image.Image, **options: object) -> None:
    upright = ImageOps.exif_transpose(Image.open(save("decode/" + name, image, **options)))
    save(f"decoded/{name}.png", Image.fromarray(np.array(upright.convert("RGB"))))


rgba = noise(21, 19)
rgb = rgba.convert("RGB")
for mode in ["1", "L", "LA", "P", "RGB", "RGBA"]:
    decoded(f"{mode}.png", rgba.convert(mode))
decoded("transparent-palette.png", rgb.convert("P"), transparency=bytes(range(200)))
decoded("lossless.webp", rgba, lossless=True, exact=True)
decoded("lossy.webp", rgb)
decoded("lossy-even.webp", rgb.crop((0, 0, 20, 18)))
decoded("lossy-alpha.webp", rgba)
for sampling in ["4:4:4", "4:2:2", "4:2:0"]:
    name = sampling.replace(":", "")
    decoded(f"{name}.jpg", rgb, subsampling=sampling)
    decoded(f"{name}-progressive.jpg", rgb, subsampling=sampling, progressive=True)
decoded("even.jpg", rgb.crop((0, 0, 20, 18)), quality=100)
decoded("narrow.jpg", rgb.crop((0, 0, 3, 19)))
decoded("restarts.jpg", rgb, restart_marker_blocks=1)
decoded("restarts-progressive.jpg", rgb, restart_marker_blocks=2, progressive=True)
decoded("grey.jpg", rgb.convert("L"))
decoded("rgb.jpg", rgb, keep_rgb=True)
decoded("cmyk.jpg", Image.frombytes("CMYK", rgba.size, rgba.tobytes()))
small = rgba.crop((0, 0, 5, 3))
for orientation in range(1, 9):
    exif = Image.Exif()
    exif.endian = "<>"[orientation % 2]
    exif[0x0112] = orientation
    decoded(f"turned{orientation}.jpg", small.convert("RGB"), exif=exif)
    decoded(f"turned{orientation}.png", small, exif=exif)
    decoded(f"turned{orientation}.webp", small, exif=exif, lossless=True)
decoded("xmp.jpg", small.convert("RGB"), xmp=b'<x tiff:Orientation="6"/>')

sources = {"wide": noise(53, 38), "small": noise(7, 10), "tall": noise(3, 310)}
sources = {name: image.convert("RGB") for name, image in sources.items()}
for name, image in sources.items():
    save(f"{name}.png", image)
    for method in ["nearest", "bilinear", "bicubic", "lanczos"]:
        for size in [(13, 10), (7, 23)]:
            resized = image.resize(size, Image.Resampling[method.upper()])
            save(f"resized/{name}-{method}-{size[0]}.png", resized)

configs: dict[str, dict[str, Any]] = {
    "vit": {"image_processor_type": "ViTImageProcessor", "size": 12},
    "vit-nearest": {"image_processor_type": "ViTImageProcessor", "size": [9, 14], "resample": 0},
    "bit": {"image_processor_type": "BitImageProcessor", "size": 15, "crop_size": 12},
    "bit-padded": {
        "image_processor_type": "BitImageProcessor",
        "size": {"shortest_edge": 9},
        "crop_size": {"height": 12, "width": 14},
        "do_normalize": False,
    },
    "convnext": {"image_processor_type": "ConvNextImageProcessor", "size": 12, "crop_pct": 0.8},
    "timm": {"pretrained_cfg": {"input_size": [3, 12, 12], "crop_pct": 0.8}},
    "timm-squash": {"pretrained_cfg": {"input_size": [3, 9, 12], "crop_mode": "squash"}},
}
for name, config in configs.items():
    put(f"configs/{name}", json.dumps(config))
    for source in ["wide", "small"]:
        if name.startswith("timm"):
            settings = timm.data.resolve_data_config(**config)
            values = timm.data.create_transform(**settings)(sources[source])
        else:
            processor = getattr(transformers, config["image_processor_type"]).from_dict(config)
            values = processor(sources[source])["pixel_values"][0]
        put(f"tensors/{name}-{source}", np.asarray(values, dtype="<f4").tobytes())
archive.close()
