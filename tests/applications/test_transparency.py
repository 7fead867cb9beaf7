import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from glsl.llvmpipe import context
from scene import LAYERS, blend, random_scene, sorted_image

import warpsafe

pytest.importorskip("moderngl")
from transparency import Renderer

FOLDER = Path(__file__).parents[2] / "examples/applications/transparency"
SCENES = {"shallow": random_scene(67, 45, 30, 20), "deeper than the layers": random_scene(33, 21, 150, 16)}


def check_gather(source):
    """Four discs, of which a pixel keeps three; their edges cross the frame."""
    scene = random_scene(3, 3, 4, 3)
    wanted = np.moveaxis(np.sort(scene.fragments())[..., :-4:-1], 2, 0).ravel()
    assert np.count_nonzero(scene.fragments(), axis=2).max() == 4
    return warpsafe.check(
        source,
        defines=["LAYERS=3u"],
        args={"discs": scene.discs.ravel()},
        expect=lambda after: np.array_equal(after["fragments"].ravel().view(np.uint64)[: len(wanted)], wanted),
        strict=True,
    )


def test_every_schedule_keeps_the_nearest_fragments_in_order():
    report = check_gather(FOLDER / "gather.frag")
    assert report.ok and {"apple", "mali", "adreno"} <= {result.target for result in report.results}, str(report)


def test_without_its_section_the_shader_races(tmp_path):
    copy = shutil.copytree(FOLDER.parent, tmp_path / "applications") / "transparency/gather.frag"
    copy.write_text(re.sub(r"WS_PIXEL_SUBMIT\(.*\)", "", copy.read_text()))
    assert {each.kind for each in check_gather(copy).findings} == {"data-race", "wrong-result"}


def test_blending_is_proved():
    assert {result.verdict for result in warpsafe.check(FOLDER / "blend.comp").results} == {"proved"}


def test_the_scenes_need_sorting():
    shallow, deep = (scene.fragments() for scene in SCENES.values())
    assert np.count_nonzero(shallow, axis=2).max() <= LAYERS < np.count_nonzero(deep, axis=2).max()
    assert (blend(shallow) != sorted_image(shallow)).mean() > 0.3


@pytest.mark.parametrize("name", SCENES)
def test_the_image_is_the_sorted_one_on_llvmpipe(name):
    with context():
        renderer = Renderer(context(), SCENES[name], capacity=1 << 16)
        for _ in range(2):
            renderer.draw()
            assert (renderer.image() == sorted_image(SCENES[name].fragments())).all()


def test_the_image_is_the_sorted_one_on_lavapipe(monkeypatch):
    if not shutil.which("glslangValidator"):
        pytest.skip("glslang is not installed")
    monkeypatch.setenv("MESA_SHADER_CACHE_DISABLE", "true")
    try:
        from applications.lavapipe import Painter

        painter = Painter("llvmpipe")
    except Exception as error:  # a missing binding, loader and driver each raise their own
        pytest.skip(f"lavapipe is not installed: {error!r}")
    for scene in SCENES.values():
        pixels, capacity = scene.width * scene.height, 1 << 16
        memory, layers, image = (
            np.zeros(n, np.uint32) for n in (2 * pixels + 2 + 3 * capacity, 2 * LAYERS * pixels, pixels)
        )
        *_, image = painter.paint(FOLDER, scene, [memory, scene.words(capacity), layers, image])
        assert (image.view(np.uint8).reshape(scene.height, -1, 4)[..., :3] == sorted_image(scene.fragments())).all()


def test_the_command_draws_a_picture(command, tmp_path, monkeypatch):
    monkeypatch.setattr("transparency.open_context", context)
    with context():
        output = command("transparency", "--size", "40", "30", "--radius", "12", "--picture", tmp_path / "a.png")
    assert "0 pixels differ" in output and (tmp_path / "a.png").read_bytes().startswith(b"\x89PNG")
