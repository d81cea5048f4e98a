"""Telling an image from its bytes, and making a large one small enough for a model."""

import io
import re

from django.utils.translation import gettext as _

from agents.knowledge.reading import Unreadable

SIGNATURES = {
    "image/png": rb"\x89PNG\r\n\x1a\n....IHDR",
    "image/jpeg": rb"\xff\xd8\xff",
    "image/gif": rb"GIF8[79]a",
    "image/webp": rb"RIFF....WEBP",
}
SHRINK_ABOVE_BYTES = 1_200_000
LONGEST_SIDE = 2048
MAX_SIDE = 8000
"""Providers refuse a longer one."""
MAX_PIXELS = 64_000_000


def image_type(data: bytes) -> str | None:
    return next((kind for kind, start in SIGNATURES.items() if re.match(start, data, re.S)), None)


def fit_for_model(data: bytes) -> bytes:
    from PIL import Image, ImageOps

    too_large = Unreadable(_("An image may have %d megapixels.") % (MAX_PIXELS // 10**6))
    try:
        with Image.open(io.BytesIO(data), formats=["PNG", "JPEG", "GIF", "WEBP"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise too_large
            if len(data) <= SHRINK_ABOVE_BYTES and max(image.size) <= MAX_SIDE:
                image.load()
                return data
            image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
            upright = ImageOps.exif_transpose(image).convert("RGBA")
    except Image.DecompressionBombError:
        raise too_large from None
    except (OSError, ValueError, SyntaxError):
        raise Unreadable(_("This image is damaged. Save it again as PNG or JPEG.")) from None
    # On white: JPEG would turn what is transparent black, and dark text with it.
    flat = Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright)
    flat.convert("RGB").save(smaller := io.BytesIO(), "JPEG", quality=85)
    return smaller.getvalue()
