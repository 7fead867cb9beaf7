// vload4 needs only the alignment of its elements.
// warpsafe: groups=1 group_size=1 packet=uchar[8]:iota
kernel void read_length(global const uchar *packet, global uint *length) {
    *length = as_uint(vload4(0, packet + 1));
}
