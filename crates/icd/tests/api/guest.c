/* guest CASE: runs one of the cases below, and prints `done`. */

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <assert.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define OK(call) assert((call) == CL_SUCCESS)
enum { ITEMS = 1 << 16, FAILED = CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST };

static const char *SOURCE = "kernel void bump(global int *n) { n[get_global_id(0)]++; }\n"
                            "kernel void spin(volatile global int *n) { while (n[0] == 0) {} }\n";

typedef struct {
    cl_device_id device;
    cl_context context;
    cl_command_queue queue;
    cl_kernel kernel;
    cl_mem buffer;
    int bumps;
} Session;

static Session start(const char *kernel) {
    static int zeros[ITEMS];
    Session s = {0};
    OK(clGetDeviceIDs(NULL, CL_DEVICE_TYPE_CPU, 1, &s.device, NULL));
    s.context = clCreateContext(NULL, 1, &s.device, NULL, NULL, NULL);
    s.queue = clCreateCommandQueueWithProperties(s.context, s.device, NULL, NULL);
    s.buffer = clCreateBuffer(s.context, CL_MEM_COPY_HOST_PTR, sizeof zeros, zeros, NULL);
    cl_program program = clCreateProgramWithSource(s.context, 1, &SOURCE, NULL, NULL);
    OK(clBuildProgram(program, 0, NULL, NULL, NULL, NULL));
    s.kernel = clCreateKernel(program, kernel, NULL);
    OK(clSetKernelArg(s.kernel, 0, sizeof s.buffer, &s.buffer));
    return s;
}

/* Polls, so that the driver's own threads do the work. */
static void launch_until(Session *s, cl_int wanted) {
    cl_event event;
    OK(clEnqueueNDRangeKernel(s->queue, s->kernel, 1, NULL, &(size_t){ITEMS}, NULL, 0, NULL, &event));
    for (cl_int status = CL_QUEUED; status > wanted; usleep(50))
        OK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof status, &status, NULL));
    OK(clReleaseEvent(event));
}

static void bump(Session *s) {
    static int values[ITEMS];
    launch_until(s, CL_COMPLETE);
    s->bumps++;
    OK(clEnqueueReadBuffer(s->queue, s->buffer, CL_TRUE, 0, sizeof values, values, 0, NULL, NULL));
    for (int index = 0; index < ITEMS; index++)
        assert(values[index] == s->bumps);
}

static void in_child(void (*work)(Session *), Session *s) {
    if (fork() == 0) {
        alarm(60);
        work(s);
        _exit(0);
    }
    int status;
    assert(wait(&status) > 0 && status == 0);
}

static void bump_and_fork_again(Session *s) {
    bump(s);
    in_child(bump, s);
}

static void bump_anew(Session *parents) {
    (void)parents;
    Session own = start("bump");
    bump(&own);
}

static void forks(void) {
    Session s = start("bump");
    for (int round = 0; round < 20; round++) {
        bump(&s);
        /* The parent's threads are awake at first, and asleep later. */
        usleep(round % 4 * round * 100);
        in_child(round % 5 ? bump_and_fork_again : bump_anew, &s);
    }
}

static void finish_fails(Session *s) {
    assert(clFinish(s->queue) == CL_OUT_OF_RESOURCES);
    OK(clFinish(s->queue));
}

static void forks_while_busy(void) {
    Session s = start("spin");
    launch_until(&s, CL_RUNNING);
    in_child(finish_fails, &s);
}

/* Every launch must fail. */
static void failed_launches(void) {
    Session s = start("bump");
    int value;
    cl_int code;
    cl_uint maps;
    cl_event marker;
    launch_until(&s, CL_QUEUED);
    finish_fails(&s);
    launch_until(&s, CL_COMPLETE);
    assert(clEnqueueReadBuffer(s.queue, s.buffer, CL_TRUE, 0, 4, &value, 0, NULL, NULL) == FAILED);
    launch_until(&s, CL_QUEUED);
    assert(!clEnqueueMapBuffer(s.queue, s.buffer, CL_TRUE, CL_MAP_READ, 0, 4, 0, NULL, NULL, &code));
    OK(clGetMemObjectInfo(s.buffer, CL_MEM_MAP_COUNT, sizeof maps, &maps, NULL));
    assert(code == FAILED && maps == 0);
    launch_until(&s, CL_QUEUED);
    OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &marker));
    assert(clWaitForEvents(1, &marker) == FAILED);
    OK(clFinish(s.queue));
}

static int threads(void) {
    char line[256];
    int count = 0;
    FILE *status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status))
        sscanf(line, "Threads: %d", &count);
    fclose(status);
    return count;
}

static void many_queues(void) {
    Session s = start("bump");
    bump(&s);
    int before = threads();
    for (int count = 0; count < 300; count++) {
        OK(clReleaseCommandQueue(s.queue));
        s.queue = clCreateCommandQueueWithProperties(s.context, s.device, NULL, NULL);
        cl_event event;
        OK(clEnqueueMarkerWithWaitList(s.queue, 0, NULL, &event));
        OK(clWaitForEvents(1, &event));
        OK(clReleaseEvent(event));
    }
    assert(threads() < before + 16);
}

int main(int argc, char **argv) {
    assert(argc == 2);
    if (strcmp(argv[1], "forks") == 0)
        forks();
    else if (strcmp(argv[1], "forks_while_busy") == 0)
        forks_while_busy();
    else if (strcmp(argv[1], "many_queues") == 0)
        many_queues();
    else if (strcmp(argv[1], "failed_launches") == 0)
        failed_launches();
    else
        return 2;
    puts("done");
}
