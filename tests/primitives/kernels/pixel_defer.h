KERNEL {
    uint pixel = uint(gl_FragCoord.y) * width + uint(gl_FragCoord.x);
    ws_request request;
    request.words[0] = uint(gl_PrimitiveID) * pixels + pixel;
    request.words[1] = ~request.words[0];
    ws_defer(lists + pixel, pool, capacity, request);
}
