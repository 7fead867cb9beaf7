"""Fragment shaders that come with no launch."""

from fragments.frames import ADD_ONE, IMAGES, INTERLOCK, causes, shader

import warpsafe

UV = "layout(location = 0) in vec2 uv;"


def test_a_race_behind_an_alpha_test_is_found():
    prelude = f"{IMAGES} {UV} layout(binding = 2) uniform sampler2D map;"
    source = shader(f"if (texture(map, uv).a < 0.3) discard;\n{ADD_ONE}", prelude)
    assert causes(warpsafe.check(source, targets="amd-gcn")) == {("error", "unsynchronized")}


def test_coordinates_may_be_the_screens():
    body = f"""pixel = ivec2(uv * imageSize(hits));
        beginInvocationInterlockARB();
        {ADD_ONE}
        endInvocationInterlockARB();"""
    report = warpsafe.check(shader(body, f"{INTERLOCK}{IMAGES} {UV}"), targets="amd-gcn")
    assert causes(report) == {("warning", "unsynchronized")}
