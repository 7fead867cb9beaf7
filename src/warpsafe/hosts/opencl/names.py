"""What OpenCL numbers in order: the functions of a dispatch table, the errors, and the types of commands."""


def _numbered(first: int, step: int, names: str) -> dict[str, int]:
    return {name: first + step * place for place, name in enumerate(names.split())}


_ENTRIES = """
    GetPlatformIDs GetPlatformInfo GetDeviceIDs GetDeviceInfo CreateContext CreateContextFromType RetainContext
    ReleaseContext GetContextInfo CreateCommandQueue RetainCommandQueue ReleaseCommandQueue GetCommandQueueInfo
    SetCommandQueueProperty CreateBuffer CreateImage2D CreateImage3D RetainMemObject ReleaseMemObject
    GetSupportedImageFormats GetMemObjectInfo GetImageInfo CreateSampler RetainSampler ReleaseSampler GetSamplerInfo
    CreateProgramWithSource CreateProgramWithBinary RetainProgram ReleaseProgram BuildProgram UnloadCompiler
    GetProgramInfo GetProgramBuildInfo CreateKernel CreateKernelsInProgram RetainKernel ReleaseKernel SetKernelArg
    GetKernelInfo GetKernelWorkGroupInfo WaitForEvents GetEventInfo RetainEvent ReleaseEvent GetEventProfilingInfo Flush
    Finish EnqueueReadBuffer EnqueueWriteBuffer EnqueueCopyBuffer EnqueueReadImage EnqueueWriteImage EnqueueCopyImage
    EnqueueCopyImageToBuffer EnqueueCopyBufferToImage EnqueueMapBuffer EnqueueMapImage EnqueueUnmapMemObject
    EnqueueNDRangeKernel EnqueueTask EnqueueNativeKernel EnqueueMarker EnqueueWaitForEvents EnqueueBarrier
    GetExtensionFunctionAddress CreateFromGLBuffer CreateFromGLTexture2D CreateFromGLTexture3D CreateFromGLRenderbuffer
    GetGLObjectInfo GetGLTextureInfo EnqueueAcquireGLObjects EnqueueReleaseGLObjects GetGLContextInfoKHR
    GetDeviceIDsFromD3D10KHR CreateFromD3D10BufferKHR CreateFromD3D10Texture2DKHR CreateFromD3D10Texture3DKHR
    EnqueueAcquireD3D10ObjectsKHR EnqueueReleaseD3D10ObjectsKHR SetEventCallback CreateSubBuffer
    SetMemObjectDestructorCallback CreateUserEvent SetUserEventStatus EnqueueReadBufferRect EnqueueWriteBufferRect
    EnqueueCopyBufferRect CreateSubDevicesEXT RetainDeviceEXT ReleaseDeviceEXT CreateEventFromGLsyncKHR CreateSubDevices
    RetainDevice ReleaseDevice CreateImage CreateProgramWithBuiltInKernels CompileProgram LinkProgram
    UnloadPlatformCompiler GetKernelArgInfo EnqueueFillBuffer EnqueueFillImage EnqueueMigrateMemObjects
    EnqueueMarkerWithWaitList EnqueueBarrierWithWaitList GetExtensionFunctionAddressForPlatform CreateFromGLTexture
    GetDeviceIDsFromD3D11KHR CreateFromD3D11BufferKHR CreateFromD3D11Texture2DKHR CreateFromD3D11Texture3DKHR
    CreateFromDX9MediaSurfaceKHR EnqueueAcquireD3D11ObjectsKHR EnqueueReleaseD3D11ObjectsKHR
    GetDeviceIDsFromDX9MediaAdapterKHR EnqueueAcquireDX9MediaSurfacesKHR EnqueueReleaseDX9MediaSurfacesKHR
    CreateFromEGLImageKHR EnqueueAcquireEGLObjectsKHR EnqueueReleaseEGLObjectsKHR CreateEventFromEGLSyncKHR
    CreateCommandQueueWithProperties CreatePipe GetPipeInfo SVMAlloc SVMFree EnqueueSVMFree EnqueueSVMMemcpy
    EnqueueSVMMemFill EnqueueSVMMap EnqueueSVMUnmap CreateSamplerWithProperties SetKernelArgSVMPointer SetKernelExecInfo
    GetKernelSubGroupInfoKHR CloneKernel CreateProgramWithIL EnqueueSVMMigrateMem GetDeviceAndHostTimer GetHostTimer
    GetKernelSubGroupInfo SetDefaultDeviceCommandQueue SetProgramReleaseCallback SetProgramSpecializationConstant
    CreateBufferWithProperties CreateImageWithProperties SetContextDestructorCallback
"""
_FAILURES = """
    DEVICE_NOT_FOUND DEVICE_NOT_AVAILABLE COMPILER_NOT_AVAILABLE MEM_OBJECT_ALLOCATION_FAILURE OUT_OF_RESOURCES
    OUT_OF_HOST_MEMORY PROFILING_INFO_NOT_AVAILABLE MEM_COPY_OVERLAP IMAGE_FORMAT_MISMATCH IMAGE_FORMAT_NOT_SUPPORTED
    BUILD_PROGRAM_FAILURE MAP_FAILURE MISALIGNED_SUB_BUFFER_OFFSET EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
    COMPILE_PROGRAM_FAILURE LINKER_NOT_AVAILABLE LINK_PROGRAM_FAILURE DEVICE_PARTITION_FAILED
    KERNEL_ARG_INFO_NOT_AVAILABLE
"""
_MISUSES = """
    VALUE DEVICE_TYPE PLATFORM DEVICE CONTEXT QUEUE_PROPERTIES COMMAND_QUEUE HOST_PTR MEM_OBJECT IMAGE_FORMAT_DESCRIPTOR
    IMAGE_SIZE SAMPLER BINARY BUILD_OPTIONS PROGRAM PROGRAM_EXECUTABLE KERNEL_NAME KERNEL_DEFINITION KERNEL ARG_INDEX
    ARG_VALUE ARG_SIZE KERNEL_ARGS WORK_DIMENSION WORK_GROUP_SIZE WORK_ITEM_SIZE GLOBAL_OFFSET EVENT_WAIT_LIST EVENT
    OPERATION GL_OBJECT BUFFER_SIZE MIP_LEVEL GLOBAL_WORK_SIZE PROPERTY IMAGE_DESCRIPTOR COMPILER_OPTIONS LINKER_OPTIONS
    DEVICE_PARTITION_COUNT PIPE_SIZE DEVICE_QUEUE
"""
_COMMANDS = """
    NDRANGE_KERNEL TASK NATIVE_KERNEL READ_BUFFER WRITE_BUFFER COPY_BUFFER READ_IMAGE WRITE_IMAGE COPY_IMAGE
    COPY_IMAGE_TO_BUFFER COPY_BUFFER_TO_IMAGE MAP_BUFFER MAP_IMAGE UNMAP_MEM_OBJECT MARKER ACQUIRE_GL_OBJECTS
    RELEASE_GL_OBJECTS READ_BUFFER_RECT WRITE_BUFFER_RECT COPY_BUFFER_RECT USER BARRIER MIGRATE_MEM_OBJECTS FILL_BUFFER
    FILL_IMAGE SVM_FREE SVM_MEMCPY SVM_MEMFILL SVM_MAP SVM_UNMAP SVM_MIGRATE_MEM
"""

ENTRIES = {f"cl{name}": place for name, place in _numbered(0, 1, _ENTRIES).items()}
ERRORS = {
    **_numbered(-1, -1, _FAILURES),
    **{f"INVALID_{name}": code for name, code in _numbered(-30, -1, _MISUSES).items()},
    "PLATFORM_NOT_FOUND_KHR": -1001,
}
COMMANDS = _numbered(0x11F0, 1, _COMMANDS)

# What the layer hooks: it can refuse the first, and hears of the second afterwards.
GATED = ("clEnqueueNDRangeKernel", "clEnqueueTask")
NOTED = (
    *("clBuildProgram", "clSetKernelArg", "clSetKernelArgSVMPointer", "clCloneKernel"),
    *("clCreateUserEvent", "clSVMAlloc", "clSVMFree", "clEnqueueSVMFree"),
)
