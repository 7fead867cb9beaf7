// warpsafe: groups=2 target=amd-rdna data=uint[2]
// once repaired: data[1] == 7
#version 450
layout(local_size_x = 1) in;
layout(binding = 0) buffer B { uint flag; uint data[2]; };
void main() {
    if (gl_WorkGroupID.x == 0) {
        data[0] = 7;
        flag = 1;
    } else {
        while (flag == 0) {}
        data[1] = data[0];
    }
}
