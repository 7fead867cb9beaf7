// vload4 needs only the alignment of its elements.
// Options: --groups 1 --group-size 1 --arg 'packet=uchar[8]:iota'
kernel void read_length(global const uchar *packet, global uint *length) {
    *length = as_uint(vload4(0, packet + 1));
}
