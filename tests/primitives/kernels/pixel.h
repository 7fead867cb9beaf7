// Keeps each pixel's two nearest layers, and a count, under SECTION.
KERNEL {
    uint pixel = uint(gl_FragCoord.y) * width + uint(gl_FragCoord.x);
    ws_ptr record = records + 3u * pixel;
    ws_request request;
    request.words[0] = 1u + uint(gl_PrimitiveID) * 5u % 7u;
    SECTION {
        WS_AT(record + 1u) = max(WS_AT(record + 1u), min(WS_AT(record), request.words[0]));
        WS_AT(record) = max(WS_AT(record), request.words[0]);
        WS_AT(record + 2u)++;
    }
    WS_PIXEL_END;
}
