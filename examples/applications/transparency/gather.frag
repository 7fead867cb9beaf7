#version 450
// Keeps each pixel's nearest fragments in order, in a critical section that needs no interlock and never waits.
#define WS_FRAGMENT
#define WS_BINDING 0 // ws_memory holds two words of lock for each pixel, then the pool
#define WS_REQUEST_WORDS 2
#include "warpsafe/glsl.h"
#include "scene.glsl"

layout(location = 0) flat in int index;
layout(std430, binding = 2) coherent buffer Layers { uvec2 fragments[]; }; // (colour, nearness), the nearest first

bool is_nearer(uvec2 a, uvec2 b) { return a.y == b.y ? a.x > b.x : a.y > b.y; }

void insert(uint pixel, uvec2 fragment) {
    for (uint layer = 0u; layer < LAYERS && fragment.y != 0u; layer++) {
        uint at = layer * width * height + pixel;
        uvec2 held = fragments[at];
        if (is_nearer(fragment, held)) {
            fragments[at] = fragment;
            fragment = held;
        }
    }
}

void main() {
    Disc disc = discs[index];
    int x = int(gl_FragCoord.x) - disc.x, y = int(gl_FragCoord.y) - disc.y;
    if (x * x + y * y >= disc.radius * disc.radius) discard;

    uint pixel = uint(gl_FragCoord.y) * width + uint(gl_FragCoord.x);
    ws_request request = ws_request(uint[](disc.colour, uint(disc.nearness + x * disc.x_slope + y * disc.y_slope)));
    WS_PIXEL_SUBMIT(2u * pixel, 2u * width * height, capacity, request) {
        insert(pixel, uvec2(request.words[0], request.words[1]));
    }
    WS_PIXEL_END;
}
