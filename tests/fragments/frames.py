"""Short ways to check a fragment shader."""

from glsl.shaders import extensions

import warpsafe

INTERLOCK = extensions("ARB_fragment_shader_interlock")
DEMOTE = extensions("EXT_demote_to_helper_invocation")
IMAGES = """
    layout(binding = 0, r32ui) coherent uniform uimage2D locks;
    layout(binding = 1, r32ui) coherent uniform uimage2D hits;"""
ADD_ONE = "imageStore(hits, pixel, imageLoad(hits, pixel) + 1u);"


def shader(body, prelude=IMAGES):
    return f"#version 450\n{prelude}\nvoid main() {{\n ivec2 pixel = ivec2(gl_FragCoord.xy);\n{body}\n}}"


def check(source, frame=(4, 4), layers=3, targets="amd-gcn", **options):
    return warpsafe.check(source, groups=frame, layers=layers, targets=targets, **options)


def causes(report):
    return {(finding.severity, finding.cause) for finding in report.findings}


def lines(source, finding):
    """The text of the lines that a finding names."""
    return {source.splitlines()[location.line - 1].strip() for location in finding.locations}


def shade(source, frame=(4, 4), layers=1, **options):
    """The arguments' values after the fair schedule, which must have no finding."""
    seen = {}

    def keep(arrays):
        seen.update({name: array.copy() for name, array in arrays.items()})
        return True

    report = check(source, frame, layers, expect=keep, schedules=1, **options)
    assert report.ok and not report.findings, str(report)
    return seen
