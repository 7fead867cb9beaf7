// Keeps the 4 nearest fragments of each pixel. ws_memory holds the locks or the lists, then the pool.
uniform uint width, pool, capacity;
struct Record { uvec4 nearness, colours; };
layout(std430, binding = 1) coherent buffer Records { Record records[]; };

Record inserted(Record record, ws_request request) {
    uint nearness = request.words[0], colour = request.words[1];
    for (int i = 0; i < 4; i++) {
        if (nearness > record.nearness[i]) {
            uvec2 displaced = uvec2(record.nearness[i], record.colours[i]);
            record.nearness[i] = nearness;
            record.colours[i] = colour;
            nearness = displaced.x;
            colour = displaced.y;
        }
    }
    return record;
}

#ifdef WS_FRAGMENT
#define PIXEL (uint(gl_FragCoord.y) * width + uint(gl_FragCoord.x))
#else
layout(local_size_x = 256) in;
#define PIXEL gl_GlobalInvocationID.x
#endif

#ifdef RESOLVE
void main() {
    ws_request request;
    Record record = records[PIXEL];
    WS_RESOLVE(PIXEL, pool, request) record = inserted(record, request);
    records[PIXEL] = record;
}
#else
flat in uint triangle;

void insert(uint pixel, ws_request request) {
    Record record = records[pixel];
    records[pixel] = inserted(record, request);
}

void main() {
    uint pixel = PIXEL;
    ws_request request = ws_request(uint[](2654435761u * (triangle + 1u), triangle));
#if defined(DEFER)
    ws_defer(pixel, pool, capacity, request);
#elif defined(SUBMIT)
    WS_PIXEL_SUBMIT(2u * pixel, pool, capacity, request) insert(pixel, request);
    WS_PIXEL_END;
#else
    WS_PIXEL_LOCKED(ws_memory[pixel]) insert(pixel, request);
    WS_PIXEL_END;
#endif
}
#endif
