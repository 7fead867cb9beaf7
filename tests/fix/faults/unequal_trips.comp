// warpsafe: groups=1 d=uint[100]:iota o=uint[100] n=100 target=amd-rdna
// once repaired: o[0] == 1 and o[99] == 98
#version 450
layout(local_size_x = 64) in;
layout(binding = 0) buffer D { uint d[]; };
layout(binding = 1) buffer O { uint o[]; };
layout(push_constant) uniform P { uint n; };
shared uint s[64];
void main() {
    uint t = gl_LocalInvocationIndex;
    for (uint i = t; i < n; i += 64) {
        s[t] = d[i];
        barrier();
        o[i] = s[t ^ 1];
        barrier();
    }
}
