"""What is shared, so that many launches or findings stay cheap, gives what each would give alone."""

import warpsafe
from warpsafe.project import reuse

SHADER = """#version 450
layout(local_size_x = 2) in;
layout(constant_id = 0) const uint STRIDE = 1;
layout(push_constant) uniform Push { uint first; };
layout(binding = 0) buffer Words { uint words[]; };
// warpsafe: groups=1 words=uint[4] first=0
// warpsafe: groups=1 words=uint[4] first=1
// warpsafe: groups=1 words=uint[4] first=0 STRIDE=0
// warpsafe: groups=1 words=uint[4] first=3
void main() { words[first + STRIDE * gl_LocalInvocationID.x] = gl_LocalInvocationID.x; }
"""


def test_launches_share_a_compilation_unless_they_specialize_it(monkeypatch):
    compiled, read_builds = [], reuse.read_builds
    monkeypatch.setattr(reuse, "read_builds", lambda *given: compiled.append(given) or read_builds(*given))
    results = warpsafe.check(SHADER, targets="amd-gcn").results
    kinds = [[finding.kind for finding in result.findings] for result in results]
    assert (kinds, len(compiled)) == ([[], [], ["data-race"], ["out-of-bounds"]], 2)


def test_each_of_many_races_has_its_own_trace():
    stores = "".join(f"words[{index}] = {100 * index} + get_global_id(0);\n" for index in range(40))
    source = f"kernel void races(global int *words) {{\n{stores}}}"
    findings = warpsafe.check(source, groups=1, group_size=2, args={"words": "int[40]"}, targets="amd-gcn").findings
    traces = [sorted((step.line, step.action) for step in each.trace) for each in findings]
    assert traces == [
        [(index + 2, f"stores {100 * index + lane} to words[{index}]") for lane in range(2)] for index in range(40)
    ]
