// Shares a tiled NV12 surface of a real VA-API driver with OpenCL, by descriptor and by the extension.
// This side reaches the pixels through the exported dma-buf, with its own idea of where they lie.

#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl_ext.h>
#include <CL/cl_va_api_media_sharing_intel.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <va/va_drm.h>
#include <va/va_drmcommon.h>

#define WIDTH 200
#define HEIGHT 72
#define Y_TILED 0x0100000000000002

#define EXPECT(found, expected) expect(found, expected, #found, __LINE__)
#define FUNCTION(name) ((name##_fn)clGetExtensionFunctionAddressForPlatform(platform, #name))

// Beignet's interface.
typedef struct { int fd, size; } BufferImport;
typedef struct {
    int fd, size;
    cl_mem_object_type type;
    cl_image_format format;
    uint32_t offset, width, height, pitch;
} ImageImport;
typedef cl_mem (*clCreateBufferFromFdINTEL_fn)(cl_context, const BufferImport *, cl_int *);
typedef cl_mem (*clCreateImageFromFdINTEL_fn)(cl_context, const ImageImport *, cl_int *);

static const char *SOURCE =
    "#define AT (int2)(get_global_id(0), get_global_id(1))\n"
    "kernel void invert(read_only image2d_t from, write_only image2d_t to) {"
    "    write_imagef(to, AT, 1 - read_imagef(from, AT));"
    "}"
    "kernel void expand(read_only image2d_t from, global uchar4 *to) {"
    "    to[AT.y * get_global_size(0) + AT.x] = convert_uchar4_rte(255 * read_imagef(from, AT));"
    "}";

static cl_platform_id platform;
static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_int error;

static VADisplay display;
static VASurfaceID surfaces[2];
static VADRMPRIMESurfaceDescriptor exported[2];
static uint8_t *mapped[2];

static void expect(long found, long expected, const char *text, int line) {
    if (found == expected) return;
    fprintf(stderr, "line %d: %s is %ld, not %ld\n", line, text, found, expected);
    exit(1);
}

static uint8_t pattern(int plane, int x, int y) { return x * 7 + y * 13 + plane * 101; }

static uint8_t *byte_of(int surface, int plane, int x, int y) {
    uint32_t offset = exported[surface].layers[plane].offset[0], pitch = exported[surface].layers[plane].pitch[0];
    int tile = y / 32 * (pitch / 128) + x / 128;
    return mapped[surface] + offset + tile * 4096 + x % 128 / 16 * 512 + y % 32 * 16 + x % 16;
}

static void make_surfaces(void) {
    int major, minor;
    display = vaGetDisplayDRM(open("/dev/dri/renderD128", O_RDWR));
    EXPECT(vaInitialize(display, &major, &minor), 0);
    VASurfaceAttrib nv12 = {VASurfaceAttribPixelFormat, VA_SURFACE_ATTRIB_SETTABLE,
                            {VAGenericValueTypeInteger, {VA_FOURCC_NV12}}};
    EXPECT(vaCreateSurfaces(display, VA_RT_FORMAT_YUV420, WIDTH, HEIGHT, surfaces, 2, &nv12, 1), 0);
    for (int i = 0; i < 2; i++) {
        uint32_t flags = VA_EXPORT_SURFACE_READ_WRITE | VA_EXPORT_SURFACE_SEPARATE_LAYERS;
        VADRMPRIMESurfaceDescriptor *it = &exported[i];
        EXPECT(vaExportSurfaceHandle(display, surfaces[i], VA_SURFACE_ATTRIB_MEM_TYPE_DRM_PRIME_2, flags, it), 0);
        EXPECT(it->objects[0].drm_format_modifier, Y_TILED);
        mapped[i] = mmap(0, it->objects[0].size, PROT_READ | PROT_WRITE, MAP_SHARED, it->objects[0].fd, 0);
        EXPECT(mapped[i] == MAP_FAILED, 0);
    }
    for (int plane = 0; plane < 2; plane++)
        for (int y = 0; y < HEIGHT >> plane; y++)
            for (int x = 0; x < WIDTH; x++) *byte_of(0, plane, x, y) = pattern(plane, x, y);
}

static void make_context(void) {
    cl_device_id device;
    cl_uint count;
    EXPECT(clGetPlatformIDs(1, &platform, 0), 0);
    EXPECT(FUNCTION(clGetDeviceIDsFromVA_APIMediaAdapterINTEL)(platform, CL_VA_API_DISPLAY_INTEL, display,
                                                               CL_ALL_DEVICES_FOR_VA_API_INTEL, 1, &device, &count), 0);
    EXPECT(count, 1);
    cl_context_properties properties[] = {CL_CONTEXT_VA_API_DISPLAY_INTEL, (cl_context_properties)display, 0};
    context = clCreateContext(properties, 1, &device, 0, 0, &error);
    EXPECT(error, 0);
    queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
    program = clCreateProgramWithSource(context, 1, &SOURCE, 0, 0);
    EXPECT(clBuildProgram(program, 0, 0, "", 0, 0), 0);
}

static void launch(const char *name, int plane, cl_mem from, cl_mem to) {
    cl_kernel kernel = clCreateKernel(program, name, 0);
    EXPECT(clSetKernelArg(kernel, 0, sizeof from, &from), 0);
    EXPECT(clSetKernelArg(kernel, 1, sizeof to, &to), 0);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 2, 0, (size_t[]){WIDTH >> plane, HEIGHT >> plane}, 0, 0, 0, 0), 0);
    clReleaseKernel(kernel);
}

// Leaves the second surface wrong again for the next check.
static void check_inverted(int plane) {
    for (int y = 0; y < HEIGHT >> plane; y++)
        for (int x = 0; x < WIDTH; x++) {
            EXPECT(*byte_of(1, plane, x, y), 255 - pattern(plane, x, y));
            *byte_of(1, plane, x, y) ^= 0x55;
        }
}

static ImageImport describe(int surface, int plane) {
    VADRMPRIMESurfaceDescriptor *it = &exported[surface];
    return (ImageImport){it->objects[0].fd, it->objects[0].size, CL_MEM_OBJECT_IMAGE2D,
                         {plane ? CL_RG : CL_R, CL_UNORM_INT8}, it->layers[plane].offset[0],
                         WIDTH >> plane, HEIGHT >> plane, it->layers[plane].pitch[0]};
}

static cl_mem import_image(ImageImport import, cl_int expected) {
    cl_mem image = FUNCTION(clCreateImageFromFdINTEL)(context, &import, &error);
    EXPECT(error, expected);
    return image;
}

static void by_descriptor(int plane) {
    cl_mem from = import_image(describe(0, plane), 0), to = import_image(describe(1, plane), 0);
    launch("invert", plane, from, to);
    static uint8_t rows[HEIGHT][WIDTH];
    size_t origin[3] = {0}, size[3] = {WIDTH >> plane, HEIGHT >> plane, 1};
    EXPECT(clEnqueueReadImage(queue, from, CL_TRUE, origin, size, 0, 0, rows, 0, 0, 0), 0);
    for (int y = 0; y < HEIGHT >> plane; y++)
        for (int x = 0; x < WIDTH; x++) EXPECT(rows[y][x], pattern(plane, x, y));
    check_inverted(plane);
    clReleaseMemObject(from);
    clReleaseMemObject(to);
}

// One launch reads the chroma of a dma-buf as an image, and writes over its luma as a buffer.
static void twice_in_one_launch(void) {
    BufferImport import = {exported[1].objects[0].fd, exported[1].objects[0].size};
    cl_mem buffer = FUNCTION(clCreateBufferFromFdINTEL)(context, &import, &error);
    EXPECT(error, 0);
    cl_mem chroma = import_image(describe(1, 1), 0);
    launch("expand", 1, chroma, buffer);
    EXPECT(clFinish(queue), 0);
    EXPECT(mapped[1][4 * (WIDTH / 2 + 3) + 1], *byte_of(1, 1, 7, 1));
    clReleaseMemObject(chroma);
    clReleaseMemObject(buffer);
}

static void bad_descriptions_are_refused(void) {
    ImageImport tall = describe(0, 1), crooked = describe(0, 0), closed = describe(0, 0);
    tall.height = 4096, crooked.offset = 64, closed.fd = 999;
    import_image(tall, CL_INVALID_IMAGE_SIZE);
    import_image(crooked, CL_INVALID_IMAGE_DESCRIPTOR);
    import_image(closed, CL_INVALID_VALUE);
    FUNCTION(clCreateBufferFromFdINTEL)(context, &(BufferImport){tall.fd, 1 << 24}, &error);
    EXPECT(error, CL_INVALID_BUFFER_SIZE);
    FUNCTION(clCreateFromVA_APIMediaSurfaceINTEL)(context, 0, &surfaces[0], 2, &error);
    EXPECT(error, CL_INVALID_VALUE);
    FUNCTION(clCreateFromVA_APIMediaSurfaceINTEL)(context, 0, &(VASurfaceID){12345}, 0, &error);
    EXPECT(error, CL_INVALID_VA_API_MEDIA_SURFACE_INTEL);
}

static void by_extension(int plane) {
    cl_mem images[2];
    for (int i = 0; i < 2; i++) {
        cl_uint told;
        images[i] = FUNCTION(clCreateFromVA_APIMediaSurfaceINTEL)(context, i ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY,
                                                                  &surfaces[i], plane, &error);
        EXPECT(error, 0);
        EXPECT(clGetImageInfo(images[i], CL_IMAGE_VA_API_PLANE_INTEL, sizeof told, &told, 0), 0);
        EXPECT(told, plane);
    }
    clEnqueueAcquireVA_APIMediaSurfacesINTEL_fn acquire = FUNCTION(clEnqueueAcquireVA_APIMediaSurfacesINTEL);
    clEnqueueReleaseVA_APIMediaSurfacesINTEL_fn release = FUNCTION(clEnqueueReleaseVA_APIMediaSurfacesINTEL);
    EXPECT(release(queue, 2, images, 0, 0, 0), CL_VA_API_MEDIA_SURFACE_NOT_ACQUIRED_INTEL);
    EXPECT(acquire(queue, 2, images, 0, 0, 0), 0);
    EXPECT(acquire(queue, 1, images, 0, 0, 0), CL_VA_API_MEDIA_SURFACE_ALREADY_ACQUIRED_INTEL);
    launch("invert", plane, images[0], images[1]);
    EXPECT(release(queue, 2, images, 0, 0, 0), 0);
    check_inverted(plane);
    for (int i = 0; i < 2; i++) clReleaseMemObject(images[i]);
}

// An NV12 image of OpenCL's own: its planes go to the surface, and the whole reads as V, Y, U, 1.
static void planar_image(void) {
    static uint8_t bytes[HEIGHT * 3 / 2][WIDTH], expanded[HEIGHT][WIDTH][4];
    for (int y = 0; y < HEIGHT * 3 / 2; y++)
        for (int x = 0; x < WIDTH; x++) bytes[y][x] = pattern(y / HEIGHT, x, y % HEIGHT);
    cl_image_format nv12 = {CL_NV12_INTEL, CL_UNORM_INT8};
    cl_image_desc whole = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
    cl_mem_flags flags = CL_MEM_READ_ONLY | CL_MEM_COPY_HOST_PTR | CL_MEM_ACCESS_FLAGS_UNRESTRICTED_INTEL;
    clCreateImage(context, flags, &nv12, &whole, bytes, &error);
    EXPECT(error, CL_INVALID_VALUE);
    cl_mem image = clCreateImage(context, flags | CL_MEM_HOST_NO_ACCESS, &nv12, &whole, bytes, &error);
    EXPECT(error, 0);
    for (int plane = 0; plane < 2; plane++) {
        ImageImport to = describe(1, plane);
        cl_image_desc part = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_depth = plane, .mem_object = image};
        cl_mem from = clCreateImage(context, CL_MEM_READ_WRITE, &to.format, &part, 0, &error);
        launch("invert", plane, from, import_image(to, 0));
        EXPECT(clFinish(queue), 0);
        check_inverted(plane);
    }
    cl_mem buffer = clCreateBuffer(context, 0, sizeof expanded, 0, 0);
    launch("expand", 0, image, buffer);
    EXPECT(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof expanded, expanded, 0, 0, 0), 0);
    for (int y = 0; y < HEIGHT; y++)
        for (int x = 0; x < WIDTH; x++) {
            uint8_t expected[4] = {pattern(1, x | 1, y / 2), pattern(0, x, y), pattern(1, x & ~1, y / 2), 255};
            EXPECT(memcmp(expanded[y][x], expected, 4), 0);
        }
}

int main(void) {
    make_surfaces();
    make_context();
    bad_descriptions_are_refused();
    for (int plane = 0; plane < 2; plane++) {
        by_descriptor(plane);
        by_extension(plane);
    }
    twice_in_one_launch();
    planar_image();
    return 0;
}
