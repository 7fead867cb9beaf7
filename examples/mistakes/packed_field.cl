// A word at an odd offset of a byte stream.
// warpsafe: groups=1 group_size=1 packet=uchar[8]:iota
kernel void read_length(global const uchar *packet, global uint *length) {
    *length = *(global const uint *)(packet + 1);  // <- misaligned
}
