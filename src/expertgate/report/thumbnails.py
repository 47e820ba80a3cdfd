"""Small pictures inside a page. There may be a thousand, and as PNG a photo takes eight times the room."""

import io
from base64 import b64encode

from PIL.Image import Image

from expertgate.results.markup import Html, tag


def thumbnail(image: Image, alt: str) -> Html:
    image.save(content := io.BytesIO(), "JPEG", quality=80)
    return tag("img", src=f"data:image/jpeg;base64,{b64encode(content.getvalue()).decode()}", alt=alt)
