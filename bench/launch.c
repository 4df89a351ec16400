/* Times launches of an empty kernel, for launch.py. Prints one JSON object. */

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>

#define CHECK(call) check(call, #call)

static void check(cl_int code, const char *call) {
    if (code != CL_SUCCESS) {
        fprintf(stderr, "%s gave %d\n", call, code);
        exit(1);
    }
}

static double seconds(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec + now.tv_nsec * 1e-9;
}

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

static cl_device_id device_named(const char *part) {
    cl_device_id devices[16];
    cl_uint count;
    CHECK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_ALL, 16, devices, &count));
    for (cl_uint i = 0; i < count && i < 16; i++) {
        char name[256];
        CHECK(clGetDeviceInfo(devices[i], CL_DEVICE_NAME, sizeof name, name, NULL));
        if (strstr(name, part))
            return devices[i];
    }
    fprintf(stderr, "no device's name holds \"%s\"\n", part);
    exit(1);
}

static const size_t one = 1;

/* Seconds for each launch and its clFinish. */
static double round_trips(cl_command_queue queue, cl_kernel kernel, long count) {
    double start = seconds();
    for (long i = 0; i < count; i++) {
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 0, NULL, NULL));
        CHECK(clFinish(queue));
    }
    return (seconds() - start) / count;
}

/* Seconds for each launch, when each waits for the event of the one before and only the last is waited for. */
static double chain(cl_command_queue queue, cl_kernel kernel, long count) {
    double start = seconds();
    cl_event last;
    CHECK(clEnqueueMarkerWithWaitList(queue, 0, NULL, &last));
    for (long i = 0; i < count; i++) {
        cl_event before = last;
        CHECK(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &one, &one, 1, &before, &last));
        CHECK(clReleaseEvent(before));
    }
    CHECK(clWaitForEvents(1, &last));
    CHECK(clReleaseEvent(last));
    return (seconds() - start) / count;
}

/* launch DEVICE ROUND_TRIPS CHAINED */
int main(int argc, char **argv) {
    if (argc != 4)
        return 2;
    const char *source = "kernel void empty() {}";
    cl_device_id device = device_named(argv[1]);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &source, NULL, NULL);
    CHECK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    cl_kernel kernel = clCreateKernel(program, "empty", NULL);

    round_trips(queue, kernel, 100);
    double round_trip = round_trips(queue, kernel, atol(argv[2]));
    chain(queue, kernel, atol(argv[3]) / 10);
    long before = peak_kib();
    double chained = chain(queue, kernel, atol(argv[3]));
    printf("{\"round_trip\": %g, \"chained\": %g, \"growth\": %ld}\n", round_trip, chained, peak_kib() - before);
    return 0;
}
