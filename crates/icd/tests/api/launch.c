/* launch SOURCE ITEMS wait|leave: builds SOURCE and launches its kernel `k`, all on a stack of 32 KiB. */

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <assert.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

static void *launch(void *arguments) {
    const char **argv = arguments;
    cl_device_id device;
    assert(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_CPU, 1, &device, NULL) == CL_SUCCESS);
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    cl_program program = clCreateProgramWithSource(context, 1, &argv[1], NULL, NULL);
    assert(clBuildProgram(program, 0, NULL, NULL, NULL, NULL) == CL_SUCCESS);
    cl_kernel kernel = clCreateKernel(program, "k", NULL);

    size_t items = strtoul(argv[2], NULL, 10);
    cl_event event;
    assert(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, &event) == CL_SUCCESS);
    if (strcmp(argv[3], "wait") == 0) {
        assert(clWaitForEvents(1, &event) == CL_SUCCESS);
        return NULL;
    }
    assert(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &items, NULL, 0, NULL, NULL) == CL_SUCCESS);
    for (cl_int status = CL_QUEUED; status > CL_RUNNING;)
        clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL);
    return NULL;
}

int main(int argc, char **argv) {
    pthread_attr_t attributes;
    pthread_t thread;
    assert(argc == 4);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 32 << 10);
    assert(pthread_create(&thread, &attributes, launch, argv) == 0);
    return pthread_join(thread, NULL);
}
