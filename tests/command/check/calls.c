/* calls bug|mended [CASE]: host programs with one everyday bug each, or their mended twins. Like most programs, they
 * ignore what calls return. A comment marks each line that must be reported, with the class and words of the report.
 */

#define CL_TARGET_OPENCL_VERSION 200
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

enum { N = 64, BYTES = N * sizeof(float) };

static const char *SOURCE = "kernel void scale(global float *x, float by) { x[get_global_id(0)] *= by; }\n"
                            "kernel void stage(local float *tile) { tile[get_local_id(0)] = 0; }\n"
                            "kernel __attribute__((reqd_work_group_size(16, 1, 1))) void fixed(void) {}\n";

/* Each case starts with these, and with the arguments of `scale` set. */
static int bug, is_alone;
static cl_device_id device;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_kernel scale;
static cl_mem x;
static float data[N], two = 2;
static const size_t n = N;

static struct { const char *name; void (*run)(void); } cases[100];
static int case_count;

#define CASE(NAME) \
    static void NAME(void); \
    __attribute__((constructor)) static void add_##NAME(void) { \
        cases[case_count].name = #NAME; \
        cases[case_count++].run = NAME; \
    } \
    static void NAME(void)

static cl_mem filled(cl_mem_flags flags) {
    return clCreateBuffer(context, flags | CL_MEM_COPY_HOST_PTR, BYTES, data, NULL);
}

CASE(argument_never_set) {
    cl_kernel kernel = clCreateKernel(program, "scale", NULL);
    clSetKernelArg(kernel, 0, sizeof x, &x);
    if (!bug)
        clSetKernelArg(kernel, 1, sizeof two, &two);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, NULL, 0, NULL, NULL); // api (`float by`) of kernel `scale` was never set
}

CASE(double_for_float) {
    double wide = 2;
    clSetKernelArg(scale, 1, bug ? sizeof wide : sizeof two, &wide); // api has 4 bytes, but is given 8
}

CASE(buffer_size_for_handle_size) {
    clSetKernelArg(scale, 0, bug ? BYTES : sizeof x, &x); // api sizeof(cl_mem)
}

CASE(host_array_for_buffer) {
    float *pointer = data;
    clSetKernelArg(scale, 0, sizeof x, bug ? (void *)&pointer : &x); // api is no OpenCL object
}

CASE(arguments_counted_from_one) {
    clSetKernelArg(scale, 1 + bug, sizeof two, &two); // api has no argument 2
}

CASE(value_for_local_memory) {
    clSetKernelArg(clCreateKernel(program, "stage", NULL), 0, BYTES, bug ? data : NULL); // api local memory is given a value
}

CASE(too_much_local_memory) {
    cl_kernel stage = clCreateKernel(program, "stage", NULL);
    clSetKernelArg(stage, 0, bug ? 1 << 20 : BYTES, NULL);
    clEnqueueNDRangeKernel(queue, stage, 1, NULL, &n, &n, 0, NULL, NULL); // api needs 1048576 bytes of local memory
}

CASE(local_size_does_not_divide) {
    size_t global = bug ? 50 : 48, local = 16;
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &global, &local, 0, NULL, NULL); // api round the global size up to 64
}

CASE(group_too_large) {
    size_t sides[2] = {N, bug ? N : 1};
    clEnqueueNDRangeKernel(queue, scale, 2, NULL, sides, sides, 0, NULL, NULL); // api has 4096 work-items
}

CASE(other_size_than_required) {
    size_t local = bug ? 32 : 16;
    cl_kernel fixed = clCreateKernel(program, "fixed", NULL);
    clEnqueueNDRangeKernel(queue, fixed, 1, NULL, &n, &local, 0, NULL, NULL); // api reqd_work_group_size, 16
}

CASE(no_dimensions) {
    clEnqueueNDRangeKernel(queue, scale, !bug, NULL, &n, NULL, 0, NULL, NULL); // api has 0 dimensions
}

CASE(misspelt_kernel) {
    clCreateKernel(program, bug ? "sacle" : "scale", NULL); // api the nearest name is `scale`
}

CASE(failed_build) {
    const char *text = bug ? "kernel void k(global int *x) { *x = y; }" : "kernel void k(global int *x) { *x = 1; }";
    cl_program other = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    clBuildProgram(other, 0, NULL, "", NULL, NULL); // api *x = y;
}

CASE(never_built) {
    const char *text = "kernel void k(void) {}";
    cl_program other = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    if (!bug)
        clBuildProgram(other, 0, NULL, "", NULL, NULL);
    clCreateKernel(other, "k", NULL); // api has not been built
}

CASE(read_past_end) {
    clEnqueueReadBuffer(queue, x, CL_TRUE, 4 * bug, BYTES, data, 0, NULL, NULL); // api 256 bytes at offset 4 pass the end
}

CASE(elements_for_bytes) {
    cl_mem y = clCreateBuffer(context, 0, bug ? N : BYTES, NULL, NULL);
    clEnqueueWriteBuffer(queue, y, CL_TRUE, 0, BYTES, data, 0, NULL, NULL); // api which has 64
}

CASE(host_pointer_without_flag) {
    clCreateBuffer(context, bug ? 0 : CL_MEM_COPY_HOST_PTR, BYTES, data, NULL); // api clCreateBuffer fails with CL_INVALID_HOST_PTR
}

CASE(empty_buffer) {
    clCreateBuffer(context, 0, bug ? 0 : BYTES, NULL, NULL); // api the size is 0 bytes
}

CASE(misaligned_sub_buffer) {
    cl_buffer_region part = {bug ? 40 : 128, 64};
    clCreateSubBuffer(x, 0, CL_BUFFER_CREATE_TYPE_REGION, &part, NULL); // api the origin 40
}

CASE(overlapping_copy) {
    clEnqueueCopyBuffer(queue, x, x, 0, bug ? 4 : 128, 128, 0, NULL, NULL); // api overlap
}

CASE(used_after_release) {
    cl_mem y = filled(0);
    if (bug)
        clReleaseMemObject(y);
    clEnqueueReadBuffer(queue, y, CL_TRUE, 0, BYTES, data, 0, NULL, NULL); // api the memory object has been released
}

CASE(released_twice) {
    cl_kernel kernel = clCreateKernel(program, "scale", NULL);
    if (bug)
        clReleaseKernel(kernel);
    clReleaseKernel(kernel); // api clReleaseKernel fails with CL_INVALID_KERNEL
}

CASE(buffer_of_another_context) {
    cl_mem y = clCreateBuffer(bug ? clCreateContext(NULL, 1, &device, NULL, NULL, NULL) : context, 0, BYTES, NULL, NULL);
    clEnqueueWriteBuffer(queue, y, CL_TRUE, 0, BYTES, data, 0, NULL, NULL); // api different contexts
}

CASE(wait_list_without_length) {
    cl_event event;
    clEnqueueMarkerWithWaitList(queue, 0, NULL, &event);
    clEnqueueBarrierWithWaitList(queue, !bug, &event, NULL); // api a list's length is 0
}

CASE(times_without_profiling) {
    cl_event event;
    cl_ulong time;
    cl_command_queue timed = clCreateCommandQueue(context, device, bug ? 0 : CL_QUEUE_PROFILING_ENABLE, NULL);
    clEnqueueNDRangeKernel(timed, scale, 1, NULL, &n, NULL, 0, NULL, &event);
    clFinish(timed);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL); // api CL_QUEUE_PROFILING_ENABLE
}

CASE(int_for_size_t) {
    size_t most;
    clGetDeviceInfo(device, CL_DEVICE_MAX_WORK_GROUP_SIZE, bug ? sizeof(int) : sizeof most, &most, NULL); // api room for 4
}

CASE(unmapped_at_another_pointer) {
    float *mapped = clEnqueueMapBuffer(queue, x, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
    clEnqueueUnmapMemObject(queue, x, mapped + bug, 0, NULL, NULL); // api not mapped at this pointer
}

CASE(event_never_asked_for) {
    cl_event event = NULL;
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, bug ? NULL : &event);
    clWaitForEvents(1, &event); // api the event is null
}

static cl_command_queue new_queue(cl_command_queue_properties properties) {
    return clCreateCommandQueue(context, device, properties, NULL);
}

CASE(launch_while_mapped) {
    float *mapped = clEnqueueMapBuffer(queue, x, CL_TRUE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
    if (!bug)
        clEnqueueUnmapMemObject(queue, x, mapped, 0, NULL, NULL);
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, NULL); // mapped `x`, which is mapped for writing
}

CASE(write_while_mapped_for_reading) {
    float answer[N];
    clEnqueueMapBuffer(queue, x, CL_TRUE, CL_MAP_READ, 0, BYTES / 2, 0, NULL, NULL, NULL);
    clEnqueueReadBuffer(queue, x, CL_TRUE, 0, BYTES, answer, 0, NULL, NULL);
    clEnqueueWriteBuffer(queue, x, CL_TRUE, BYTES / 2 - 4 * bug, 8, data, 0, NULL, NULL); // mapped for reading
}

CASE(read_on_another_queue) {
    cl_event launched;
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, &launched);
    clFlush(queue);
    clEnqueueReadBuffer(new_queue(0), x, CL_TRUE, 0, BYTES, data, !bug, bug ? NULL : &launched, NULL); // queue-race writes `x`
}

CASE(out_of_order_without_a_barrier) {
    cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    clEnqueueFillBuffer(loose, x, &two, sizeof two, 0, BYTES, 0, NULL, NULL);
    if (!bug)
        clEnqueueBarrierWithWaitList(loose, 0, NULL, NULL);
    clEnqueueNDRangeKernel(loose, scale, 1, NULL, &n, NULL, 0, NULL, NULL); // queue-race the fill writes a buffer
    clFinish(loose);
}

CASE(halves_that_overlap) {
    cl_command_queue other = new_queue(0);
    size_t half = N / 2, start = half - bug;
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &half, NULL, 0, NULL, NULL);
    clEnqueueNDRangeKernel(other, scale, 1, &start, &half, NULL, 0, NULL, NULL); // queue-race launch of `scale`
    clFinish(other);
}

CASE(waits_for_the_wrong_event) {
    cl_command_queue loose = new_queue(CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE);
    cl_mem y = filled(0), z = filled(0);
    cl_event done[3];
    clEnqueueCopyBuffer(loose, x, y, 0, 0, BYTES, 0, NULL, &done[0]);
    clEnqueueCopyBuffer(loose, x, z, 0, 0, BYTES, 0, NULL, &done[1]);
    clEnqueueMarkerWithWaitList(loose, 1, &done[bug], &done[2]);
    clWaitForEvents(1, &done[2]);
    clEnqueueReadBuffer(loose, y, CL_TRUE, 0, BYTES, data, 0, NULL, NULL); // queue-race the copy writes a buffer
    clFinish(loose);
}

CASE(array_reused_too_soon) {
    float chunk[N] = {0};
    clEnqueueWriteBuffer(queue, x, !bug, 0, BYTES, chunk, 0, NULL, NULL); // host-pointer is changed
    chunk[N / 2] = 1;
    clFinish(queue);
}

CASE(freed_too_soon) {
    cl_event gate = clCreateUserEvent(context, NULL);
    // Not zeros, which is what the pages would hold if something else had mapped them again.
    float *large = memset(malloc(1 << 20), 1, BYTES);
    clEnqueueReadBuffer(queue, x, CL_FALSE, 0, BYTES, large, 1, &gate, NULL); // host-pointer freed before
    if (bug)
        free(large);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(queue);
}

CASE(read_never_waited_for) {
    static float answer[N];
    clEnqueueReadBuffer(new_queue(0), x, !bug, 0, BYTES, answer, 0, NULL, NULL); // host-pointer never waits
}

CASE(waits_for_a_released_event) {
    cl_event gate = clCreateUserEvent(context, NULL), event;
    clEnqueueMarkerWithWaitList(queue, 1, &gate, &event);
    if (bug)
        clReleaseEvent(event);
    clEnqueueBarrierWithWaitList(queue, 1, &event, NULL); // api released its last reference to the event
    clSetUserEventStatus(gate, CL_COMPLETE);
}

CASE(times_before_the_wait) {
    cl_event event;
    cl_ulong time;
    cl_command_queue timed = new_queue(CL_QUEUE_PROFILING_ENABLE);
    clEnqueueNDRangeKernel(timed, scale, 1, NULL, &n, NULL, 0, NULL, &event);
    if (!bug)
        clWaitForEvents(1, &event);
    clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof time, &time, NULL); // api call clWaitForEvents
    clFinish(timed);
}

CASE(size_in_place_of_the_offset) {
    clEnqueueNDRangeKernel(queue, scale, 1, bug ? &n : NULL, bug ? NULL : &n, NULL, 0, NULL, NULL); // api global size is null
}

CASE(flag_without_its_name) {
    cl_queue_properties list[] = {CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0, 0};
    clCreateCommandQueueWithProperties(context, device, list + bug, NULL); // api after CL_QUEUE_PROPERTIES
}

CASE(shared_memory_freed) {
    float *shared = clSVMAlloc(context, 0, BYTES, 0);
    clSetKernelArgSVMPointer(scale, 0, shared);
    if (bug)
        clSVMFree(context, shared);
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, NULL); // api shared memory that has been freed
}

CASE(pattern_of_three_floats) {
    clEnqueueFillBuffer(queue, x, data, bug ? 12 : 16, 0, 48, 0, NULL, NULL); // api the pattern has 12 bytes
}

static float *map(cl_mem buffer, cl_map_flags flags) {
    return clEnqueueMapBuffer(queue, buffer, CL_TRUE, flags, 0, BYTES, 0, NULL, NULL, NULL);
}

CASE(written_through_a_map_for_reading) {
    float *mapped = map(x, bug ? CL_MAP_READ : CL_MAP_WRITE);
    mapped[1] = 9;
    clEnqueueUnmapMemObject(queue, x, mapped, 0, NULL, NULL); // mapped only for reading
}

CASE(written_after_the_unmap) {
    float *mapped = map(x, CL_MAP_WRITE);
    clEnqueueUnmapMemObject(queue, x, mapped, 0, NULL, NULL);
    clFinish(queue);
    if (bug)
        mapped[1] = 7;
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, NULL); // mapped a map that it has undone
}

CASE(mapped_twice_for_writing) {
    for (size_t half = 0; half < 2; half++)
        clEnqueueMapBuffer(queue, x, CL_TRUE, CL_MAP_WRITE, bug ? 0 : half * BYTES / 2, BYTES / 2, 0, NULL, NULL, NULL); // mapped already
}

CASE(map_used_before_it_is_done) {
    float *mapped = clEnqueueMapBuffer(queue, x, !bug, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL); // host-pointer of a map
    mapped[0] = 4;
    clEnqueueUnmapMemObject(queue, x, mapped, 0, NULL, NULL);
}

CASE(shared_memory_still_mapped) {
    float *shared = clSVMAlloc(context, 0, BYTES, 0);
    clEnqueueSVMMap(queue, CL_TRUE, CL_MAP_WRITE, shared, BYTES, 0, NULL, NULL);
    memset(shared, 0, BYTES);
    if (!bug)
        clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL);
    clSetKernelArgSVMPointer(scale, 0, shared);
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, NULL); // mapped `x`, which is mapped for writing
}

CASE(given_array_changed_without_a_map) {
    static _Alignas(4096) float array[N];
    cl_mem y = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, array, NULL);
    clSetKernelArg(scale, 0, sizeof y, &y);
    for (int step = 0; step < 2; step++) {
        array[0] = 3;
        if (!bug)
            clEnqueueWriteBuffer(queue, y, CL_TRUE, 0, BYTES, array, 0, NULL, NULL);
        clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, NULL); // host-pointer without mapping it
        clFinish(queue);
    }
}

CASE(given_array_freed) {
    // So large that no later mapping reaches its start.
    char *pages = mmap(NULL, 1 << 30, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    cl_mem y = clCreateBuffer(context, CL_MEM_USE_HOST_PTR, BYTES, pages, NULL);
    if (bug)
        munmap(pages, 1 << 30);
    clEnqueueReadBuffer(queue, y, CL_TRUE, 0, BYTES, data, 0, NULL, NULL); // host-pointer has been freed
}

/* This hangs, so it has its bug only when it runs alone. */
CASE(user_event_set_too_late) {
    cl_event gate = clCreateUserEvent(context, NULL);
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 1, &gate, NULL);
    if (bug && is_alone)
        clFinish(queue);
    clSetUserEventStatus(gate, CL_COMPLETE);
}

/* Orders that come by way of the host, and one array for several transfers. */
CASE(sound_uses_of_two_queues) {
    cl_command_queue other = new_queue(0);
    cl_event gate = clCreateUserEvent(context, NULL), read;
    clEnqueueNDRangeKernel(other, scale, 1, NULL, &n, NULL, 1, &gate, NULL);
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, NULL);
    clFinish(queue);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clEnqueueReadBuffer(other, x, CL_FALSE, 0, BYTES, data, 0, NULL, NULL);
    clEnqueueWriteBuffer(other, filled(0), CL_FALSE, 0, BYTES, data, 0, NULL, NULL);
    clEnqueueReadBuffer(other, x, CL_FALSE, 0, BYTES, data, 0, NULL, &read);
    clFlush(other);
    for (cl_int status = CL_QUEUED; status > CL_COMPLETE;)
        clGetEventInfo(read, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    data[0] = 5;
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, NULL);
}

/* Maps that do not block, behind kernels that have yet to write their bytes. */
CASE(sound_uses_of_maps) {
    cl_event gate = clCreateUserEvent(context, NULL);
    float *shared = clSVMAlloc(context, 0, BYTES, 0);
    clEnqueueSVMMemFill(queue, shared, &two, sizeof two, BYTES, 0, NULL, NULL);
    clEnqueueFillBuffer(queue, x, &two, sizeof two, 0, BYTES, 0, NULL, NULL);
    clFinish(queue);
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 1, &gate, NULL);
    float *mapped = clEnqueueMapBuffer(queue, x, CL_FALSE, CL_MAP_WRITE, 0, BYTES, 0, NULL, NULL, NULL);
    clSetKernelArgSVMPointer(scale, 0, shared);
    clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, NULL);
    clEnqueueSVMMap(queue, CL_FALSE, CL_MAP_WRITE, shared, BYTES, 0, NULL, NULL);
    clSetUserEventStatus(gate, CL_COMPLETE);
    clFinish(queue);
    mapped[0] = shared[0]++;
    clEnqueueUnmapMemObject(queue, x, mapped, 0, NULL, NULL);
    clEnqueueSVMUnmap(queue, shared, 0, NULL, NULL);
    clEnqueueSVMMemcpy(queue, CL_TRUE, data, shared, sizeof two, 0, NULL, NULL);
    clEnqueueReadBuffer(queue, x, CL_TRUE, 0, sizeof two, data, 0, NULL, NULL);
}

/* These are found in a kernel, which takes its line from this file. */
#define QUOTED(number) #number
#define TEXT_OF(number) QUOTED(number)
#define LINE TEXT_OF(__LINE__)

static void run_in_kernel(const char *text, cl_mem input) {
    cl_program other = clCreateProgramWithSource(context, 1, &text, NULL, NULL);
    clBuildProgram(other, 0, NULL, "", NULL, NULL);
    cl_kernel kernel = clCreateKernel(other, "k", NULL);
    clSetKernelArg(kernel, 0, sizeof x, &x);
    clSetKernelArg(kernel, 1, sizeof input, &input);
    clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &n, NULL, 0, NULL, NULL);
}

CASE(map_filled_in_elements) {
    cl_mem y = clCreateBuffer(context, CL_MEM_ALLOC_HOST_PTR, BYTES, NULL, NULL);
    float *mapped = map(y, CL_MAP_WRITE);
    memset(mapped, 0, bug ? N : BYTES);
    clEnqueueUnmapMemObject(queue, y, mapped, 0, NULL, NULL);
    run_in_kernel("#line " LINE "\nkernel void k(global int *x, global int *y) { x[get_global_id(0)] = y[get_global_id(0)] + 1; }", y); // uninitialised at offset 64
}

CASE(image_never_uploaded) {
    cl_image_format format = {CL_R, CL_FLOAT};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE1D, .image_width = N};
    cl_mem y = clCreateImage(context, 0, &format, &shape, NULL, NULL);
    if (!bug)
        clEnqueueWriteImage(queue, y, CL_TRUE, (size_t[3]){0}, (size_t[3]){N, 1, 1}, 0, 0, data, 0, NULL, NULL);
    run_in_kernel("#line " LINE "\nkernel void k(global float *x, image1d_t y) { x[get_global_id(0)] = read_imagef(y, 0).x; }", y); // uninitialised never been written
}

/* Failures that only tell a program what it may use. */
CASE(probes) {
    char answer[256];
    cl_uint count;
    clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ACCELERATOR, 0, NULL, &count);
    clCreateContextFromType(NULL, CL_DEVICE_TYPE_ACCELERATOR, NULL, NULL, NULL);
    clGetDeviceInfo(device, 0x4038, sizeof answer, answer, NULL);
    clCreateKernel(program, "_source", NULL);
    clGetMemObjectInfo(x, 0x5001, sizeof answer, answer, NULL);
    clGetKernelArgInfo(scale, 0, CL_KERNEL_ARG_NAME, sizeof answer, answer, NULL);
}

int main(int argc, char **argv) {
    cl_platform_id platform;
    bug = strcmp(argv[1], "bug") == 0;
    is_alone = argc > 2;
    clGetPlatformIDs(1, &platform, NULL);
    clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    queue = clCreateCommandQueue(context, device, 0, NULL);
    program = clCreateProgramWithSource(context, 1, &SOURCE, NULL, NULL);
    clBuildProgram(program, 0, NULL, "", NULL, NULL);
    for (int i = 0; i < case_count; i++) {
        if (is_alone && strcmp(argv[2], cases[i].name) != 0)
            continue;
        scale = clCreateKernel(program, "scale", NULL);
        x = filled(0);
        clSetKernelArg(scale, 0, sizeof x, &x);
        clSetKernelArg(scale, 1, sizeof two, &two);
        clEnqueueNDRangeKernel(queue, scale, 1, NULL, &n, NULL, 0, NULL, NULL);
        clFinish(queue);
        cases[i].run();
        clFinish(queue);
        clReleaseMemObject(x);
        clReleaseKernel(scale);
    }
    clReleaseProgram(program);
    clReleaseCommandQueue(queue);
    clReleaseContext(context);
    return 0;
}
