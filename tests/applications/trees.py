"""Reads an octree's buffers, and says what they should hold."""

from collections import defaultdict

LEAF = 1 << 31


def leaves_of(children, following):
    """The sorted bodies of each leaf, by the octants that lead to it."""
    leaves, nodes = {}, [(0, ())]
    for node, path in nodes:
        assert len(path) < 21
        for octant, child in enumerate(children[8 * node : 8 * node + 8].tolist()):
            if 0 < child < LEAF:
                nodes.append((child, (*path, octant)))
            bodies = []
            while child >= LEAF:
                assert len(bodies) < len(following), "a leaf's list has a cycle"
                bodies.append(child - LEAF)
                child = int(following[child - LEAF])
            if bodies:
                leaves[*path, octant] = sorted(bodies)
    return leaves


def ideal_leaves(keys):
    """Those of the smallest tree in which no two keys share a leaf."""
    leaves, cells = {}, [((), range(len(keys)))]
    for path, bodies in cells:
        if path and len({keys[body] for body in bodies}) == 1:
            leaves[path] = bodies
            continue
        parts = defaultdict(list)
        for body in bodies:
            parts[*path, _octant(keys[body], len(path))].append(body)
        cells += parts.items()
    return leaves


def holds_each_body_once_in_its_cell(leaves, keys):
    places = [(body, path) for path, bodies in leaves.items() for body in bodies]
    return sorted(body for body, _ in places) == list(range(len(keys))) and all(
        octant == _octant(keys[body], depth) for body, path in places for depth, octant in enumerate(path)
    )


def _octant(key, depth):
    return int(key) >> 3 * depth & 7
