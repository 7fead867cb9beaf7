"""One record for each language. To add a language, write its front end and its record, and list the record here."""

from pathlib import PurePath

from warpsafe.frontends.languages.cuda import CUDA
from warpsafe.frontends.languages.glsl import GLSL, SPIRV
from warpsafe.frontends.languages.hip import HIP
from warpsafe.frontends.languages.hlsl import HLSL
from warpsafe.frontends.languages.metal import METAL
from warpsafe.frontends.languages.opencl import OPENCL
from warpsafe.frontends.languages.ptx import PTX
from warpsafe.frontends.languages.record import Record, Rules
from warpsafe.frontends.languages.wgsl import WGSL
from warpsafe.ir import Language

RECORDS = {record.name: record for record in (OPENCL, METAL, HIP, CUDA, GLSL, HLSL, WGSL, SPIRV, PTX)}
SUFFIXES = {suffix: record for record in RECORDS.values() for suffix in record.suffixes}


def record_of(language: Language) -> Record:
    return RECORDS[language]


def rules_of(language: Language) -> Rules:
    return RECORDS[language].rules


def record_for_file(path: str) -> Record | None:
    return SUFFIXES.get(PurePath(path).suffix.lower())
