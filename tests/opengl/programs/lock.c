// Launches a spin lock, which hangs, through each way of finding OpenGL's functions; then a count, which does not.
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GLES3/gl31.h>
#include <dlfcn.h>
#include <stdio.h>

static const char *SOURCE =
    "#version 310 es\n"
    "layout(local_size_x = 8) in;\n"
    "layout(std430, binding = 0) coherent buffer State { uint lock, count; };\n"
    "layout(r32ui, binding = 0) readonly uniform highp uimage2D locks;\n"
    "void main() {\n"
    "    if (imageLoad(locks, ivec2(1, 0)).x == 0u) { atomicAdd(count, 1u); return; }\n"
    "    while (atomicExchange(lock, 1u) != 0u) {}\n"
    "    atomicAdd(count, 1000u);\n"
    "    atomicExchange(lock, 0u);\n"
    "}\n";

int main(void) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, NULL);
    eglInitialize(display, NULL, NULL);
    EGLint version[] = {EGL_CONTEXT_MAJOR_VERSION, 3, EGL_CONTEXT_MINOR_VERSION, 1, EGL_NONE};
    eglMakeCurrent(display, NULL, NULL, eglCreateContext(display, NULL, NULL, version));

    GLuint program = glCreateShaderProgramv(GL_COMPUTE_SHADER, 1, &SOURCE), pipeline, buffers[2], texture;
    glGenProgramPipelines(1, &pipeline);
    glBindProgramPipeline(pipeline);
    glUseProgramStages(pipeline, GL_COMPUTE_SHADER_BIT, program);
    glGenBuffers(2, buffers);
    glBindBufferBase(GL_SHADER_STORAGE_BUFFER, 0, buffers[0]);
    glBufferData(GL_SHADER_STORAGE_BUFFER, 8, (GLuint[]){0, 0}, GL_DYNAMIC_READ);
    glBindBuffer(GL_DISPATCH_INDIRECT_BUFFER, buffers[1]);
    glBufferData(GL_DISPATCH_INDIRECT_BUFFER, 16, (GLuint[]){0, 3, 1, 1}, GL_STATIC_DRAW);
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D_ARRAY, texture);
    glTexStorage3D(GL_TEXTURE_2D_ARRAY, 1, GL_R32UI, 2, 1, 2);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D_ARRAY, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    glTexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, 0, 0, 1, 2, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, (GLuint[]){0, 1});
    glBindImageTexture(0, texture, 0, GL_FALSE, 1, GL_READ_ONLY, GL_R32UI);  // one layer

    void *library = dlopen("libGL.so.1", RTLD_NOW);
    void *(*find)(const char *) = dlsym(library, "glXGetProcAddressARB");
    glDispatchCompute(1, 1, 1);
    ((PFNGLDISPATCHCOMPUTEPROC)eglGetProcAddress("glDispatchCompute"))(1, 1, 1);
    ((PFNGLDISPATCHCOMPUTEPROC)dlsym(library, "glDispatchCompute"))(1, 1, 1);
    ((PFNGLDISPATCHCOMPUTEPROC)find("glDispatchCompute"))(1, 1, 1);

    glTexSubImage3D(GL_TEXTURE_2D_ARRAY, 0, 0, 0, 1, 2, 1, 1, GL_RED_INTEGER, GL_UNSIGNED_INT, (GLuint[]){1, 0});
    glDispatchComputeIndirect(4);
    glMemoryBarrier(GL_ALL_BARRIER_BITS);
    const GLuint *state = glMapBufferRange(GL_SHADER_STORAGE_BUFFER, 0, 8, GL_MAP_READ_BIT);
    printf("count %u, error %u\n", state[1], glGetError());
}
