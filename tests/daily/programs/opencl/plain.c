// It asks for a GPU. Each argument chooses a fault; with none it is right.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <stdio.h>
#include <string.h>

static const char *source =
    "kernel void count(global uint *total) {\n"
    "#ifdef RACE\n"
    "    *total "
    "        += 1;\n"
    "#else\n"
    "    atomic_inc(total);\n"
    "#endif\n"
    "}\n";

static void say(cl_mem buffer, void *text) { puts(text); }

static void release(cl_event event, cl_int status, void *buffer) { clReleaseMemObject(buffer); }

int main(int count, char **words) {
    const char *fault = count > 1 ? words[1] : "";
    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    clGetPlatformIDs(1, &platform, NULL);
    if (clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL)) return 7;
    size_t most, global = 12, five = 5;
    clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, sizeof most, &most, NULL);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    printf("%zu %d", most, clBuildProgram(program, 0, NULL, "-Datomic_inc=nothing", NULL, NULL));
    clBuildProgram(program, 0, NULL, strcmp(fault, "race") ? "" : "-D RACE", NULL, NULL);
    cl_kernel kernel = clCreateKernel(program, "count", NULL);
    clReleaseProgram(program);

    cl_uint total = 0;
    cl_mem buffer = clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, sizeof total, &total, NULL);
    clSetMemObjectDestructorCallback(buffer, say, " released");
    printf(" %d", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 0, NULL, NULL));
    printf(" %d", clSetKernelArg(kernel, 0, sizeof total, &total));
    clSetKernelArg(kernel, 0, sizeof buffer, &buffer);
    printf(" %d", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, &five, 0, NULL, NULL));
    most *= 2;
    printf(" %d", clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &most, &most, 0, NULL, NULL));
    printf(" %d", clEnqueueReadBuffer(queue, buffer, CL_TRUE, 4, sizeof total, &total, 0, NULL, NULL));
    clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, &(cl_buffer_region){1, 2}, &status);
    printf(" %d", status);

    cl_event gate = clCreateUserEvent(context, NULL), read;
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &global, NULL, 1, &gate, NULL);
    clEnqueueReadBuffer(queue, buffer, CL_FALSE, 0, sizeof total, &total, 0, NULL, &read);
    if (strcmp(fault, "wait")) clSetUserEventStatus(gate, CL_COMPLETE);
    if (!strcmp(fault, "haste")) return total != 12;
    clFinish(queue);
    printf(" total %u", total);
    clSetEventCallback(read, CL_COMPLETE, release, buffer);
    printf("%d\n", clReleaseMemObject(buffer));
}
