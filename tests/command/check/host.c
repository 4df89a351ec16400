/* host FILE [OPTIONS]: builds FILE, and makes the launch that each of its `//!` lines describes:
 *
 *     //! KERNEL GLOBAL LOCAL ARGUMENT...
 *
 * Sizes are W or WxH. An argument is a letter and a number N:
 *
 *     b, r, w  a read-write, read-only or write-only buffer of N ints, which count from 0
 *     u, h     a buffer of N ints that is never written, or whose first half is
 *     s        a sub-buffer of N ints in the middle of a larger one
 *     =        the same buffer as argument N
 *     n        a null buffer
 *     l        N ints of local memory
 *     i, v     the int N, or a struct of N ints
 *     p        an image of NxN pixels
 *     q        a pipe of N ints
 *
 * The host then reads the first argument, if that is a buffer.
 */

#define CL_TARGET_OPENCL_VERSION 200
#include <CL/cl.h>
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_INTS = 4096 };

static cl_context context;
static cl_command_queue queue;
static int counting[MOST_INTS];

static cl_mem buffer(cl_mem_flags flags, size_t ints) {
    return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, ints * sizeof(int), counting, NULL);
}

static cl_int set_argument(cl_kernel kernel, cl_uint index, char kind, int n, cl_mem *objects) {
    cl_buffer_region middle = {1024, n * sizeof(int)};
    cl_image_format format = {CL_RGBA, CL_UNSIGNED_INT8};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = n, .image_height = n};
    cl_mem *own = &objects[index];
    switch (kind) {
    case 'l': return clSetKernelArg(kernel, index, n * sizeof(int), NULL);
    case 'i': return clSetKernelArg(kernel, index, sizeof n, &n);
    case 'v': return clSetKernelArg(kernel, index, n * sizeof(int), counting);
    case 'b': *own = buffer(CL_MEM_READ_WRITE, n); break;
    case 'r': *own = buffer(CL_MEM_READ_ONLY, n); break;
    case 'w': *own = buffer(CL_MEM_WRITE_ONLY, n); break;
    case 'u':
    case 'h':
        *own = clCreateBuffer(context, 0, n * sizeof(int), NULL, NULL);
        if (kind == 'h')
            clEnqueueWriteBuffer(queue, *own, CL_TRUE, 0, n / 2 * sizeof(int), counting, 0, NULL, NULL);
        break;
    case 's': *own = clCreateSubBuffer(buffer(0, MOST_INTS), 0, CL_BUFFER_CREATE_TYPE_REGION, &middle, NULL); break;
    case 'p': *own = clCreateImage(context, CL_MEM_COPY_HOST_PTR, &format, &shape, counting, NULL); break;
    case 'q': *own = clCreatePipe(context, 0, sizeof(int), n, NULL, NULL); break;
    case '=': *own = objects[n]; break;
    default: *own = NULL;
    }
    return clSetKernelArg(kernel, index, sizeof *own, own);
}

static void launch(cl_program program, char *words) {
    static char names[1 << 16];
    const char *name = strtok(words, " ");
    // The preprocessor may have left the kernel out.
    clGetProgramInfo(program, CL_PROGRAM_KERNEL_NAMES, sizeof names, names, NULL);
    if (!strstr(names, name))
        return;
    cl_kernel kernel = clCreateKernel(program, name, NULL);
    size_t global[2], local[2];
    int dimensions = sscanf(strtok(NULL, " "), "%zux%zu", &global[0], &global[1]);
    assert(sscanf(strtok(NULL, " "), "%zux%zu", &local[0], &local[1]) == dimensions);
    cl_mem objects[16];
    cl_uint index = 0;
    int results[MOST_INTS], result_count = 0;
    for (char *word; (word = strtok(NULL, " ")); index++) {
        assert(set_argument(kernel, index, word[0], atoi(word + 1), objects) == CL_SUCCESS);
        if (index == 0 && strchr("buh", word[0]))
            result_count = atoi(word + 1);
    }
    assert(clEnqueueNDRangeKernel(queue, kernel, dimensions, NULL, global, local, 0, NULL, NULL) == CL_SUCCESS);
    assert(clFinish(queue) == CL_SUCCESS);
    if (result_count)
        clEnqueueReadBuffer(queue, objects[0], CL_TRUE, 0, result_count * sizeof(int), results, 0, NULL, NULL);
}

/* With BINARY set, the program comes from the binary in the file that it names. */
static cl_program create_program(cl_device_id device, const char *source) {
    static unsigned char binary[1 << 22];
    if (!getenv("BINARY"))
        return clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    const unsigned char *bytes = binary;
    size_t size = fread(binary, 1, sizeof binary, fopen(getenv("BINARY"), "r"));
    return clCreateProgramWithBinary(context, 1, &device, &size, &bytes, NULL, NULL);
}

int main(int argc, char **argv) {
    static char source[1 << 16], log[1 << 16];
    FILE *file = fopen(argv[1], "r");
    assert(file && fread(source, 1, sizeof source - 1, file) > 0 && feof(file));
    for (int i = 0; i < MOST_INTS; i++)
        counting[i] = i;

    cl_platform_id platform;
    cl_device_id device;
    assert(clGetPlatformIDs(1, &platform, NULL) == CL_SUCCESS);
    assert(clGetDeviceIDs(platform, CL_DEVICE_TYPE_GPU, 1, &device, NULL) == CL_SUCCESS);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    // The default queue for child kernels, on the models that have them.
    cl_queue_properties flags = CL_QUEUE_ON_DEVICE | CL_QUEUE_ON_DEVICE_DEFAULT | CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
    cl_uint queues;
    if (clGetDeviceInfo(device, CL_DEVICE_MAX_ON_DEVICE_QUEUES, sizeof queues, &queues, NULL) == CL_SUCCESS && queues)
        clCreateCommandQueueWithProperties(context, device, (cl_queue_properties[]){CL_QUEUE_PROPERTIES, flags, 0}, NULL);
    cl_program program = create_program(device, source);
    if (clBuildProgram(program, 0, NULL, argc > 2 ? argv[2] : "", NULL, NULL) != CL_SUCCESS) {
        clGetProgramBuildInfo(program, device, CL_PROGRAM_BUILD_LOG, sizeof log, log, NULL);
        fputs(log, stderr);
        return 3;
    }
    for (char *rest = source, *line; (line = strsep(&rest, "\n"));)
        if (strncmp(line, "//! ", 4) == 0)
            launch(program, line + 4);
    return 0;
}
