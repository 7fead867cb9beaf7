"""What OpenGL's drivers accept and glslang, under Vulkan's rules, does not."""

import pytest
from fragments.frames import shade
from glsl.shaders import extensions, read
from support import run

from warpsafe import InputError, check


@pytest.mark.parametrize("version", [150, 330, 430, 450])
def test_an_input_block_needs_no_location(version):
    source = f"#version {version}\nin Vertex {{ float u; }} v;\nout float shade;\nvoid main() {{ shade = v.u; }}"
    assert set(shade(source, args={"v.u": "float[1]:3"})["shade"].flat) == {3}


@pytest.mark.parametrize("version", ["130", "330 compatibility", "450 compatibility"])
def test_the_names_of_the_compatibility_profile_are_read(version):
    source = f"""#version {version}
        varying vec2 uv, st; uniform sampler2D map; out float shade;
        void main() {{ shade = texture2D(map, uv).x + st.x; }}"""
    assert set(shade(source, args={"map": "float[64]:2", "st": "float[2]:5"})["shade"].flat) == {7}


def test_nvidias_float_atomics_add():
    source = f"""#version 450\n{extensions("NV_shader_atomic_float")}
        layout(local_size_x = 8) in;
        layout(binding = 0) buffer B {{ float sum[]; }};
        void main() {{ atomicAdd(sum[0], 0.5); }}"""
    assert run(source, "glsl", sum="float[1]")["sum"].tolist() == [4]


def test_a_variable_group_size_is_the_launchs():
    source = f"""#version 450\n{extensions("ARB_compute_variable_group_size")}
        layout(local_size_variable) in;
        layout(binding = 0) buffer B {{ uint sizes[]; }};
        void main() {{ sizes[gl_LocalInvocationIndex] = 10 * gl_LocalGroupSizeARB.x + gl_LocalGroupSizeARB.y; }}"""
    assert run(source, "glsl", group_size=(3, 2), sizes="uint[6]")["sizes"].tolist() == [32] * 6


def test_utf16_is_refused_by_name():
    with pytest.raises(InputError, match="UTF-16"):
        read("#version 450\nvoid main() {}".encode("utf-16"))


def test_a_program_chooses_subroutines_and_the_layout_of_blocks():
    source = """#version 430
        layout(local_size_x = 1) in;
        buffer Out { float first, rest[]; };
        subroutine float Kind(float x);
        subroutine uniform Kind chosen;
        subroutine(Kind) float same(float x) { return x; }
        subroutine(Kind) float twice(float x) { return 2.0 * x; }
        void main() { rest[0] = chosen(3.0); }"""
    assert "`chosen` is `same`" in read(source).notes[0]
    assert check(source, groups=1, args={"chosen": "twice"}, expect="rest[0] == 6", targets="cpu")
    with pytest.raises(InputError, match="takes one of these: same, twice"):
        read(source, values={"chosen": "main"})
    assert read(source, values={"#block-layout": "std140"}).arguments[0].layouts["Out"].offset_of("rest[1]") == 32
