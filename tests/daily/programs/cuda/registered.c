// Makes the calls that nvcc's generated code makes, for a fatbin with one image of PTX.
#include <stdint.h>
#include <stdio.h>

#define CODE                                                                              \
    ".version 8.0\n.target sm_80\n.address_size 64\n"                                     \
    ".global .attribute(.managed) .align 4 .u32 answer = 41;\n"                           \
    ".visible .entry _Z5countv() { red.global.add.u32 [answer], 1; ret; }\n"

static const struct __attribute__((packed, aligned(8))) {
    uint32_t magic; uint16_t version, header_size; uint64_t size;
    uint16_t kind, unused; uint32_t entry_size; uint64_t text_size; uint32_t zeros[3], architecture; uint64_t more[4];
    char text[256];
} FATBIN = {0xBA55ED50, 1, 16, 64 + 256, KIND, 0, 64, 256, {0}, 80, {0}, CODE};

typedef struct { unsigned x, y, z; } dim3;
void *__cudaRegisterFatBinary(const void *);
void __cudaRegisterFunction(void *, const void *, const char *, const char *);
void __cudaRegisterManagedVar(void *, int **, const char *, const char *);
int __cudaGetKernel(void **, const void *), cudaDeviceSynchronize(void);
int __cudaLaunchKernel(void *, dim3, dim3, void **, size_t, void *);

int main(void) {
    struct { int magic, version; const void *fatbin; } wrapper = {0x466243b1, 1, &FATBIN};
    void *file = __cudaRegisterFatBinary(&wrapper), *kernel;
    int nothing = 0, *answer = &nothing;
    __cudaRegisterFunction(file, main, "_Z5countv", "_Z5countv");
    if (KIND == 1) __cudaRegisterManagedVar(file, &answer, "answer", "answer");
    __cudaGetKernel(&kernel, main);
    __cudaLaunchKernel(kernel, (dim3){1, 1, 1}, (dim3){1, 1, 1}, NULL, 0, NULL);
    const int status = cudaDeviceSynchronize();
    printf("%d %d\n", status, *answer);
}
