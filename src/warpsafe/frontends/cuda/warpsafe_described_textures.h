// Textures and surfaces of a running program, in place of NVIDIA's two headers. As with nvcc, each function is one
// instruction of PTX; see `ptx/textures.py`.
#pragma clang system_header

#define __WARPSAFE_IMAGE template <class T> static __device__
#define __WARPSAFE_LIST(...) __VA_ARGS__
#define __WARPSAFE_DESCRIBED ".pragma \"warpsafe descriptors\";"

template <class T> __device__ auto __warpsafe_channel(const T &texel, int) -> decltype(texel.x);
template <class T> __device__ T __warpsafe_channel(const T &texel, long);

template <class Channel> __device__ Channel __warpsafe_narrowed(unsigned word) {
    if constexpr (__is_same(Channel, float)) return __uint_as_float(word);
    else return word;
}

// Whatever its format, a texture gives four words: floats, or integers that are extended.
__WARPSAFE_IMAGE T __warpsafe_texel(unsigned r, unsigned g, unsigned b, unsigned a) {
    using C = decltype(__warpsafe_channel(T(), 0));
    static_assert(sizeof(C) <= 4, "a texture has no channels of this type");
    if constexpr (sizeof(T) == sizeof(C)) return {__warpsafe_narrowed<C>(r)};
    else if constexpr (sizeof(T) == 2 * sizeof(C)) return {__warpsafe_narrowed<C>(r), __warpsafe_narrowed<C>(g)};
    else return {__warpsafe_narrowed<C>(r), __warpsafe_narrowed<C>(g), __warpsafe_narrowed<C>(b), __warpsafe_narrowed<C>(a)};
}

#define __WARPSAFE_SAMPLE(opcode, places, ...)                                            \
    {                                                                                     \
        unsigned r, g, b, a;                                                              \
        asm volatile(__WARPSAFE_DESCRIBED opcode " {%0, %1, %2, %3}, [%4, {" places "}];" \
                     : "=r"(r), "=r"(g), "=r"(b), "=r"(a) : "l"(texture), __VA_ARGS__);   \
        return __warpsafe_texel<T>(r, g, b, a);                                           \
    }
#define __WARPSAFE_THROUGH_POINTER(name)                                                                          \
    template <class T, class... Rest> static __device__ void name(T *value, cudaTextureObject_t handle, Rest... rest) { \
        *value = name<T>(handle, rest...);                                                                        \
    }
#define __WARPSAFE_READ(name, opcode, places, operands, ...)                                                      \
    __WARPSAFE_IMAGE T name(cudaTextureObject_t texture, __VA_ARGS__) __WARPSAFE_SAMPLE(opcode, places, __WARPSAFE_LIST operands) \
    __WARPSAFE_THROUGH_POINTER(name)
// There is one level, so the choice of one changes nothing.
#define __WARPSAFE_TEXTURE(name, Slope, shape, places, operands, ...)                         \
    __WARPSAFE_READ(name, "tex." shape ".v4.u32.f32", places, operands, __VA_ARGS__)          \
    __WARPSAFE_READ(name##Lod, "tex." shape ".v4.u32.f32", places, operands, __VA_ARGS__, float) \
    __WARPSAFE_READ(name##Grad, "tex." shape ".v4.u32.f32", places, operands, __VA_ARGS__, Slope, Slope)
__WARPSAFE_READ(tex1Dfetch, "tex.1d.v4.u32.s32", "%5", ("r"(x)), int x)
__WARPSAFE_TEXTURE(tex1D, float, "1d", "%5", ("f"(x)), float x)
__WARPSAFE_TEXTURE(tex2D, float2, "2d", "%5, %6", ("f"(x), "f"(y)), float x, float y)
__WARPSAFE_TEXTURE(tex3D, float4, "3d", "%5, %6, %7, 0", ("f"(x), "f"(y), "f"(z)), float x, float y, float z)
__WARPSAFE_TEXTURE(tex1DLayered, float, "a1d", "%5, %6", ("r"(layer), "f"(x)), float x, int layer)
__WARPSAFE_TEXTURE(tex2DLayered, float2, "a2d", "%5, %6, %7, 0", ("r"(layer), "f"(x), "f"(y)), float x, float y, int layer)
__WARPSAFE_TEXTURE(texCubemap, float4, "cube", "%5, %6, %7, 0", ("f"(x), "f"(y), "f"(z)), float x, float y, float z)
__WARPSAFE_TEXTURE(texCubemapLayered, float4, "acube", "%5, %6, %7, %8", ("r"(layer), "f"(x), "f"(y), "f"(z)),
                   float x, float y, float z, int layer)

#define __WARPSAFE_GATHER(channel) __WARPSAFE_SAMPLE("tld4." channel ".2d.v4.u32.f32", "%5, %6", "f"(x), "f"(y))
__WARPSAFE_IMAGE T tex2Dgather(cudaTextureObject_t texture, float x, float y, int channel = 0) {
    if (channel == 1) __WARPSAFE_GATHER("g")
    if (channel == 2) __WARPSAFE_GATHER("b")
    if (channel == 3) __WARPSAFE_GATHER("a")
    __WARPSAFE_GATHER("r")
}
__WARPSAFE_THROUGH_POINTER(tex2Dgather)

// A surface moves plain bytes, up to 16. They are operands 0 and 1, the surface is 2, and its coordinates follow.
#define __WARPSAFE_IN_MODE(access, shape, type, words, ...)                                 \
    if (mode == cudaBoundaryModeZero) access(shape type ".zero", words, __VA_ARGS__);        \
    else if (mode == cudaBoundaryModeClamp) access(shape type ".clamp", words, __VA_ARGS__); \
    else access(shape type ".trap", words, __VA_ARGS__);
#define __WARPSAFE_IN_SIZE(access, shape, ...)                                                         \
    if constexpr (sizeof(T) == 1) { __WARPSAFE_IN_MODE(access, shape, ".b8", "%0", __VA_ARGS__) }       \
    else if constexpr (sizeof(T) == 2) { __WARPSAFE_IN_MODE(access, shape, ".b16", "%0", __VA_ARGS__) } \
    else if constexpr (sizeof(T) == 4) { __WARPSAFE_IN_MODE(access, shape, ".b32", "%0", __VA_ARGS__) } \
    else if constexpr (sizeof(T) == 8) { __WARPSAFE_IN_MODE(access, shape, ".b64", "%0", __VA_ARGS__) } \
    else { __WARPSAFE_IN_MODE(access, shape, ".v2.b64", "%0, %1", __VA_ARGS__) }
#define __WARPSAFE_LOAD(form, words, places, ...)                                       \
    asm volatile(__WARPSAFE_DESCRIBED "suld.b." form " {" words "}, [%2, {" places "}];" \
                 : "=l"(bits[0]), "=l"(bits[1]) : "l"(surface), __VA_ARGS__)
#define __WARPSAFE_STORE(form, words, places, ...)                                      \
    asm volatile(__WARPSAFE_DESCRIBED "sust.b." form " [%2, {" places "}], {" words "};" \
                 :: "l"(bits[0]), "l"(bits[1]), "l"(surface), __VA_ARGS__)
#define __WARPSAFE_MODE cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap
#define __WARPSAFE_SURFACE(name, shape, places, operands, ...)                                            \
    __WARPSAFE_IMAGE T name##read(cudaSurfaceObject_t surface, __VA_ARGS__, __WARPSAFE_MODE) {            \
        unsigned long long bits[2];                                                                       \
        __WARPSAFE_IN_SIZE(__WARPSAFE_LOAD, shape, places, __WARPSAFE_LIST operands)                      \
        T value;                                                                                          \
        __builtin_memcpy(&value, bits, sizeof value);                                                     \
        return value;                                                                                     \
    }                                                                                                     \
    __WARPSAFE_THROUGH_POINTER(name##read)                                                                \
    __WARPSAFE_IMAGE void name##write(T value, cudaSurfaceObject_t surface, __VA_ARGS__, __WARPSAFE_MODE) { \
        unsigned long long bits[2] = {};                                                                  \
        __builtin_memcpy(bits, &value, sizeof value);                                                     \
        __WARPSAFE_IN_SIZE(__WARPSAFE_STORE, shape, places, __WARPSAFE_LIST operands)                     \
    }
#define __WARPSAFE_LAYERS(name) \
    __WARPSAFE_SURFACE(name, "a2d", "%3, %4, %5, 0", ("r"(layer), "r"(x), "r"(y)), int x, int y, int layer)
__WARPSAFE_SURFACE(surf1D, "1d", "%3", ("r"(x)), int x)
__WARPSAFE_SURFACE(surf2D, "2d", "%3, %4", ("r"(x), "r"(y)), int x, int y)
__WARPSAFE_SURFACE(surf3D, "3d", "%3, %4, %5, 0", ("r"(x), "r"(y), "r"(z)), int x, int y, int z)
__WARPSAFE_SURFACE(surf1DLayered, "a1d", "%3, %4", ("r"(layer), "r"(x)), int x, int layer)
__WARPSAFE_LAYERS(surf2DLayered)
__WARPSAFE_LAYERS(surfCubemap)
__WARPSAFE_LAYERS(surfCubemapLayered)
