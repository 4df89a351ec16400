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
#include <sys/ioctl.h>
#include <unistd.h>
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
typedef struct {
    uint32_t name, offset, width, height;
    cl_image_format format;
    uint32_t pitch, reserved[8];
} NamedImage;
typedef cl_mem (*clCreateBufferFromLibvaIntel_fn)(cl_context, unsigned, cl_int *);
typedef cl_mem (*clCreateImageFromLibvaIntel_fn)(cl_context, const NamedImage *, cl_int *);
typedef cl_int (*clGetMemObjectFdIntel_fn)(cl_context, cl_mem, int *);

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

static void by_name(int plane) {
    // DRM_IOCTL_PRIME_FD_TO_HANDLE and DRM_IOCTL_GEM_FLINK, as libva would use them.
    int card = open("/dev/dri/card0", O_RDWR);
    uint32_t prime[] = {0, 0, exported[1].objects[0].fd};
    EXPECT(ioctl(card, _IOWR('d', 0x2e, prime), prime), 0);
    uint32_t flink[] = {prime[0], 0};
    EXPECT(ioctl(card, _IOWR('d', 0x0a, flink), flink), 0);

    ImageImport it = describe(1, plane);
    NamedImage named = {flink[1], it.offset, it.width, it.height, it.format, it.pitch};
    launch("invert", plane, import_image(describe(0, plane), 0), FUNCTION(clCreateImageFromLibvaIntel)(context, &named, 0));
    EXPECT(clFinish(queue), 0);
    check_inverted(plane);

    size_t size;
    cl_mem buffer = FUNCTION(clCreateBufferFromLibvaIntel)(context, named.name, 0);
    EXPECT(clGetMemObjectInfo(buffer, CL_MEM_SIZE, sizeof size, &size, 0), 0);
    EXPECT(size, it.size);
    FUNCTION(clCreateBufferFromLibvaIntel)(context, 999, &error);
    EXPECT(error, CL_INVALID_VALUE);
    close(card);
}

static int export(cl_mem memory) {
    int fd;
    EXPECT(FUNCTION(clGetMemObjectFdIntel)(context, memory, &fd), 0);
    return fd;
}

// An image of OpenCL's own comes back by its descriptor, with its tiling.
static void exported_image(void) {
    ImageImport it = describe(0, 0);
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = 256, .image_height = HEIGHT};
    cl_mem own = clCreateImage(context, 0, &it.format, &shape, 0, 0), from = import_image(it, 0);
    EXPECT(clEnqueueCopyImage(queue, from, own, (size_t[3]){0}, (size_t[3]){0}, (size_t[]){WIDTH, HEIGHT, 1}, 0, 0, 0), 0);
    it.fd = export(own), it.pitch = 256;
    launch("invert", 0, import_image(it, 0), import_image(describe(1, 0), 0));
    EXPECT(clFinish(queue), 0);
    check_inverted(0);
}

// A buffer goes out, and comes back as external memory after it was released.
static void exported_buffer(void) {
    enum { SIZE = WIDTH * HEIGHT * 4 };
    cl_mem own = clCreateBuffer(context, 0, SIZE, 0, 0);
    int fd = export(own);
    uint8_t *bytes = mmap(0, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    EXPECT(clEnqueueFillBuffer(queue, own, "x", 1, 0, SIZE, 0, 0, 0) | clFinish(queue) | clReleaseMemObject(own), 0);
    cl_mem next = clCreateBuffer(context, 0, SIZE, 0, 0);
    EXPECT(clEnqueueFillBuffer(queue, next, "y", 1, 0, SIZE, 0, 0, 0) | clFinish(queue), 0);
    EXPECT(bytes[SIZE - 1], 'x');

    cl_mem_properties properties[] = {CL_EXTERNAL_MEMORY_HANDLE_DMA_BUF_KHR, dup(fd), 0};
    cl_image_desc shape = {.image_type = CL_MEM_OBJECT_IMAGE2D, .image_width = WIDTH, .image_height = HEIGHT};
    cl_mem image = clCreateImageWithProperties(context, properties, 0, &(cl_image_format){CL_R, CL_UNORM_INT8}, &shape, 0, 0);
    properties[1] = fd;
    clCreateBufferWithProperties(context, properties, 0, 1 << 24, 0, &error);
    EXPECT(error, CL_INVALID_BUFFER_SIZE);
    cl_mem buffer = clCreateBufferWithProperties(context, properties, 0, SIZE, 0, 0), both[] = {image, buffer};
    EXPECT(fcntl(fd, F_GETFD), -1);
    EXPECT(FUNCTION(clEnqueueAcquireExternalMemObjectsKHR)(queue, 1, &next, 0, 0, 0), CL_INVALID_MEM_OBJECT);
    EXPECT(FUNCTION(clEnqueueAcquireExternalMemObjectsKHR)(queue, 2, both, 0, 0, 0), 0);
    launch("expand", 0, import_image(describe(0, 0), 0), buffer);
    launch("invert", 0, import_image(describe(0, 0), 0), image);
    EXPECT(FUNCTION(clEnqueueReleaseExternalMemObjectsKHR)(queue, 2, both, 0, 0, 0) | clFinish(queue), 0);
    EXPECT(bytes[2 * WIDTH + 3], 255 - pattern(0, 3, 2));
    EXPECT(bytes[SIZE - 4], pattern(0, WIDTH - 1, HEIGHT - 1));
}

int main(void) {
    make_surfaces();
    make_context();
    bad_descriptions_are_refused();
    for (int plane = 0; plane < 2; plane++) {
        by_descriptor(plane);
        by_extension(plane);
        by_name(plane);
    }
    exported_image();
    exported_buffer();
    twice_in_one_launch();
    planar_image();
    return 0;
}
