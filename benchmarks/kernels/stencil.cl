// One step of heat diffusion on a square grid, whose edge keeps its temperature.
kernel void stencil(global const float *before, global float *after, int side) {
    int column = get_global_id(0), row = get_global_id(1);
    int cell = row * side + column;
    float heat = before[cell];
    if (column > 0 && row > 0 && column < side - 1 && row < side - 1)
        heat = 0.5f * heat + 0.125f * (before[cell - side] + before[cell - 1] + before[cell + 1] + before[cell + side]);
    after[cell] = heat;
}
