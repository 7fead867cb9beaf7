// Keeps the 4 nearest fragments of each pixel. ws_memory holds the locks, then the pool.
flat in uint triangle;
uniform uint width, pool, capacity;
struct Record { uvec4 nearness, colours; };
layout(std430, binding = 1) coherent buffer Records { Record records[]; };

void insert(uint pixel, uint nearness, uint colour) {
    Record record = records[pixel];
    for (int i = 0; i < 4; i++) {
        if (nearness > record.nearness[i]) {
            uvec2 displaced = uvec2(record.nearness[i], record.colours[i]);
            record.nearness[i] = nearness;
            record.colours[i] = colour;
            nearness = displaced.x;
            colour = displaced.y;
        }
    }
    records[pixel] = record;
}

void main() {
    uint pixel = uint(gl_FragCoord.y) * width + uint(gl_FragCoord.x);
    ws_request request = ws_request(uint[](2654435761u * (triangle + 1u), triangle));
#if BLOCKING
    WS_PIXEL_LOCKED(ws_memory[pixel]) insert(pixel, request.words[0], request.words[1]);
#else
    WS_PIXEL_SUBMIT(2u * pixel, pool, capacity, request) insert(pixel, request.words[0], request.words[1]);
#endif
    WS_PIXEL_END;
}
