// A word at an odd offset of a byte stream.
// Options: --groups 1 --group-size 1 --arg 'packet=uchar[8]:iota'
kernel void read_length(global const uchar *packet, global uint *length) {
    *length = *(global const uint *)(packet + 1);  // <- misaligned
}
