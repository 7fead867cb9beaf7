"""Images and textures in any language: their formats, their levels, and the samplers that read them.

A kernel does not say how its host has set these. They come with the source, as specialization constants do, so a
front end writes the code for one setting, and the engine knows nothing of textures.
"""

from warpsafe.frontends.textures.formats import TexelFormat
from warpsafe.frontends.textures.layout import Texture
from warpsafe.frontends.textures.samplers import Sampler
from warpsafe.frontends.textures.settings import TextureSetting, TextureSettings, by_setting

__all__ = ["Sampler", "TexelFormat", "Texture", "TextureSetting", "TextureSettings", "by_setting"]
