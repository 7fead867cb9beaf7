"""Two star clusters collide, under Barnes-Hut forces. Times the octree's build, and compares with direct summation."""

import argparse
from functools import partial
from pathlib import Path
from statistics import median
from timeit import repeat

import numpy as np
import pyopencl as cl
from octree import BUILDS, SOFTENING, USUAL_BUILD, Floats, Octree

ANGLE, TIME_STEP = 0.5, 0.1
PLOTTED_ANGLES = (0.1, 0.2, 0.3, 0.5, 0.7, 1.0)
SAMPLE = 64  # bodies whose forces are also summed directly


def two_clusters(count: int) -> tuple[Floats, Floats]:
    """Bodies and velocities of two Plummer spheres, each of mass 1 and scale 1, cut off at 99% of that mass."""
    random = np.random.default_rng(0)
    radii = (random.uniform(1e-9, 0.99, (count, 1)) ** (-2 / 3) - 1) ** -0.5
    directions = random.normal(size=(count, 3))
    sides = np.where(np.arange(count) % 2, 1, -1)[:, None]
    places = radii * directions / np.linalg.norm(directions, axis=1, keepdims=True) + sides * (4, 1.5, 0)
    velocities = random.normal(size=(count, 3)) / np.sqrt(6 * np.hypot(1, radii)) - sides * (0.35, 0, 0)
    return np.column_stack([places, np.full(count, 2 / count)]).astype(np.float32), velocities.astype(np.float32)


def direct_sums(bodies: Floats, count: int) -> Floats:
    """The accelerations of the first `count` bodies, summed in double precision."""
    places, masses, sums = bodies[:, :3].astype(float), bodies[:, 3].astype(float), []
    for place in places[:count]:
        offsets = places - place
        squares = np.einsum("ij,ij->i", offsets, offsets) + SOFTENING**2
        sums.append(masses / (squares * np.sqrt(squares)) @ offsets)
    return np.array(sums, np.float32)


def relative_error(found: Floats, exact: Floats) -> float:
    return float(np.linalg.norm(found[: len(exact)] - exact) / (np.linalg.norm(exact) or 1))


def simulate(tree: Octree, way: str, bodies: Floats, velocities: Floats, steps: int) -> Floats:
    """Leapfrog: drift, kick, drift."""
    bodies, velocities = bodies.copy(), velocities.copy()
    for _ in range(steps):
        bodies[:, :3] += velocities * (TIME_STEP / 2)
        tree.load(bodies)
        tree.build(way)
        velocities += tree.accelerations(ANGLE) * TIME_STEP
        bodies[:, :3] += velocities * (TIME_STEP / 2)
    return bodies


def draw(path: Path, before: Floats, after: Floats, errors: list[float]) -> None:
    from matplotlib.figure import Figure

    figure = Figure((9, 3), layout="constrained")
    first, last, plot = figure.subplots(1, 3)
    for axes, bodies, title in ((first, before, "Start"), (last, after, "End")):
        for side in (0, 1):
            axes.plot(bodies[side::2, 0], bodies[side::2, 1], ",")
        axes.set(xlim=(-8, 8), ylim=(-8, 8), aspect=1, title=title)
    plot.semilogy(PLOTTED_ANGLES, errors, "o-")
    plot.set(xlabel="opening angle", title="Error against direct summation")
    figure.savefig(path, dpi=90)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--bodies", type=int, default=8000)
    parser.add_argument("--nodes", type=int, help="the size of the pool (default: one for each body)")
    parser.add_argument("--build", nargs="+", choices=BUILDS, default=[USUAL_BUILD], help="all but `passes` can hang")
    parser.add_argument("--steps", type=int, default=110, help="of the simulation in the picture")
    parser.add_argument("--picture", type=Path, help="simulate, and draw the result to this PNG file")
    options = parser.parse_args()
    if options.picture and not options.picture.parent.is_dir():
        parser.error(f"there is no folder {options.picture.parent}")
    try:
        queue = cl.CommandQueue(cl.create_some_context(interactive=False))
        tree = Octree(queue, options.bodies, options.bodies if options.nodes is None else options.nodes)
    except (ValueError, cl.Error) as error:
        parser.error(str(error))

    print(f"{options.bodies:,} bodies on {queue.device.name}")
    bodies, velocities = two_clusters(options.bodies)
    exact, seconds = direct_sums(bodies, SAMPLE), {}
    tree.load(bodies)
    for way in options.build:
        seconds[way] = median(repeat(partial(tree.build, way), number=1, repeat=10)[1:])
        (nodes, refused), miss = tree.read("pool"), relative_error(tree.accelerations(ANGLE), exact)
        pool = f"{nodes + 1:,} nodes{' (the pool is full)' * bool(refused)}"
        print(f"{way}: {pool} in {1000 * seconds[way]:.2f} ms; forces are within {miss:.2%} of direct summation")
        if not miss < ANGLE**2 / 10:
            raise SystemExit("that is more than the opening angle explains")
    if options.picture:
        errors = [relative_error(tree.accelerations(angle), exact) for angle in PLOTTED_ANGLES]
        after = simulate(tree, min(seconds, key=seconds.__getitem__), bodies, velocities, options.steps)
        draw(options.picture, bodies, after, errors)


if __name__ == "__main__":
    main()
