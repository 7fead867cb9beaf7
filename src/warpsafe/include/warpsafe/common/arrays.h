// What the functions over a whole array share. They read it four words, a quad, at a time.

// A wsi_array is a pointer to words. In CUDA it is a template's parameter, so that narrower numbers can stand in.
#ifndef WSI_OVER_ARRAYS
#define WSI_OVER_ARRAYS
#define wsi_array ws_ptr
#endif

WSI_FUNCTION wsi_quad wsi_keys(uint op, wsi_quad quad) {
    quad.x = wsi_key(op, quad.x);
    quad.y = wsi_key(op, quad.y);
    quad.z = wsi_key(op, quad.z);
    quad.w = wsi_key(op, quad.w);
    return quad;
}

WSI_FUNCTION uint wsi_fold(uint op, wsi_quad keys) {
    return wsi_combine(op, wsi_combine(op, keys.x, keys.y), wsi_combine(op, keys.z, keys.w));
}

WSI_OVER_ARRAYS
WSI_FUNCTION uint wsi_fold_range(uint op, wsi_array values, uint start, uint end, uint stride) {
    uint key = wsi_identity(op);
    for (uint at = start; at < end; at += stride) key = wsi_combine(op, key, wsi_key(op, WS_AT(values + at)));
    return key;
}

#define WSI_DEVICE_FUNCTION(name, inner, type, tag) \
    WSI_FUNCTION void name(ws_group group, uint op, ws_ptr state, WSI_INPUT(type) values, uint count, \
                           WSI_POINTER(type) results) { \
        inner(group, tag + op, state, WSI_WORDS(values), count, WSI_WORDS(results)); \
    }
