// What the three shaders share. Everything is an integer, so every driver must give exactly the same image.
#ifndef LAYERS
#define LAYERS 16u // that a pixel keeps
#endif

struct Disc {
    int x, y, radius;
    int nearness, x_slope, y_slope;
    uint colour; // red in the low byte, opacity in the high one
};

layout(std430, binding = 1) readonly buffer Scene {
    uint width, height, capacity; // of the pool
    Disc discs[];
};
