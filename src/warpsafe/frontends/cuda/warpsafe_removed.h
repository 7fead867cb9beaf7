// What CUDA 12 removed. Only a file that does not compile without these names gets them.
#pragma clang system_header

// As templates, they yield to the user's own functions.
#define __WARPSAFE_OLD_NAME(name, Result) \
    template <class... Any> static __device__ Result name(Any... any) { return __##name(any...); }
__WARPSAFE_OLD_NAME(mul24, int)
__WARPSAFE_OLD_NAME(umul24, unsigned)
__WARPSAFE_OLD_NAME(float_as_int, int)
__WARPSAFE_OLD_NAME(int_as_float, float)
template <class = void> static __device__ float saturate(float x) { return __saturatef(x); }

// On the device a texture or surface reference is a handle, so each function passes it on to the one for objects.
struct textureReference {
    int normalized;
    cudaTextureFilterMode filterMode;
    cudaTextureAddressMode addressMode[3];
    cudaChannelFormatDesc channelDesc;
};
template <class T, int shape = 1, cudaTextureReadMode mode = cudaReadModeElementType>
struct __attribute__((device_builtin_texture_type)) texture : textureReference {};
template <class T, int shape = 1> struct __attribute__((device_builtin_surface_type)) surface {
    cudaChannelFormatDesc channelDesc;
};

template <class... Any> cudaError_t cudaBindTexture(Any...);
template <class... Any> cudaError_t cudaBindTexture2D(Any...);
template <class... Any> cudaError_t cudaBindTextureToArray(Any...);
template <class... Any> cudaError_t cudaBindSurfaceToArray(Any...);
template <class... Any> cudaError_t cudaUnbindTexture(Any...);

// What a read gives: the texel, or as many floats as it has channels.
template <int channels> struct __warpsafe_floats;
template <> struct __warpsafe_floats<1> { using Type = float; };
template <> struct __warpsafe_floats<2> { using Type = float2; };
template <> struct __warpsafe_floats<4> { using Type = float4; };
template <class T, cudaTextureReadMode> struct __warpsafe_read { using Type = T; };
template <class T> struct __warpsafe_read<T, cudaReadModeNormalizedFloat>
    : __warpsafe_floats<sizeof(T) / sizeof(__warpsafe_channel(T(), 0))> {};

#define __WARPSAFE_HANDLE(reference) (*(const unsigned long long *)&reference)
#define __WARPSAFE_TEXTURE_REFERENCE(name)                                                      \
    template <class T, int shape, cudaTextureReadMode mode, class... Rest>                      \
    static __device__ auto name(texture<T, shape, mode> image, Rest... rest) {                  \
        return name<typename __warpsafe_read<T, mode>::Type>(__WARPSAFE_HANDLE(image), rest...); \
    }
#define __WARPSAFE_TEXTURE_REFERENCES(name) \
    __WARPSAFE_TEXTURE_REFERENCE(name) __WARPSAFE_TEXTURE_REFERENCE(name##Lod) __WARPSAFE_TEXTURE_REFERENCE(name##Grad)
__WARPSAFE_TEXTURE_REFERENCE(tex1Dfetch)
__WARPSAFE_TEXTURE_REFERENCES(tex1D)
__WARPSAFE_TEXTURE_REFERENCES(tex2D)
__WARPSAFE_TEXTURE_REFERENCES(tex3D)
__WARPSAFE_TEXTURE_REFERENCES(tex1DLayered)
__WARPSAFE_TEXTURE_REFERENCES(tex2DLayered)
__WARPSAFE_TEXTURE_REFERENCES(texCubemap)
__WARPSAFE_TEXTURE_REFERENCES(texCubemapLayered)

#define __WARPSAFE_SURFACE_REFERENCE(name)                                               \
    template <class T, int shape, class... Rest>                                         \
    static __device__ T name##read(surface<void, shape> image, Rest... rest) {           \
        return name##read<T>(__WARPSAFE_HANDLE(image), rest...);                         \
    }                                                                                    \
    template <class T, int shape, class... Rest>                                         \
    static __device__ void name##read(T *value, surface<void, shape> image, Rest... rest) { \
        *value = name##read<T>(__WARPSAFE_HANDLE(image), rest...);                       \
    }                                                                                    \
    template <class T, int shape, class... Rest>                                         \
    static __device__ void name##write(T value, surface<void, shape> image, Rest... rest) { \
        name##write(value, __WARPSAFE_HANDLE(image), rest...);                           \
    }
__WARPSAFE_SURFACE_REFERENCE(surf1D)
__WARPSAFE_SURFACE_REFERENCE(surf2D)
__WARPSAFE_SURFACE_REFERENCE(surf3D)
__WARPSAFE_SURFACE_REFERENCE(surf1DLayered)
__WARPSAFE_SURFACE_REFERENCE(surf2DLayered)
__WARPSAFE_SURFACE_REFERENCE(surfCubemap)
__WARPSAFE_SURFACE_REFERENCE(surfCubemapLayered)
