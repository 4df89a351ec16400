// Fills a vertex buffer, a texture and a renderbuffer from OpenCL, draws with them, and checks the picture.
// Its argument is the API of the OpenGL context, "gl" or "es"; or "in-place", for an Intel GPU that both APIs use.

#define CL_TARGET_OPENCL_VERSION 300
#define GL_GLEXT_PROTOTYPES
#include <CL/cl_gl.h>
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/glcorearb.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// Odd, so that rows of single bytes are not aligned.
#define SIDE 13
#define EXPECT(found, expected) expect(found, expected, #found, __LINE__)

static const char *KERNELS =
    "#define AT (int2)(get_global_id(0), get_global_id(1))\n"
    "kernel void corners(global float2 *to) { to[AT.x] *= (float2)(AT.x & 1 ? 1 : -1, AT.x & 2 ? 1 : -1); }"
    "kernel void paint(write_only image2d_t to) { write_imagef(to, AT, (float4)(AT.x, AT.y, 77, 255) / 255); }"
    "kernel void invert(read_only image2d_t from, write_only image2d_t to) {"
    "    write_imagef(to, AT, 1 - read_imagef(from, AT));"
    "}";
static const char *VERTEX = "#version 100\nattribute vec2 corner; varying vec2 at;"
                            "void main() { at = corner / 2.0 + 0.5; gl_Position = vec4(corner, 0, 1); }";
static const char *FRAGMENT = "#version 100\nprecision highp float; uniform sampler2D picture; varying vec2 at;"
                              "void main() { gl_FragColor = texture2D(picture, at); }";

static cl_context context;
static cl_command_queue queue;
static cl_program program;
static cl_int error;

static void expect(long found, long expected, const char *text, int line) {
    if (found == expected) return;
    fprintf(stderr, "line %d: %s is %ld, not %ld\n", line, text, found, expected);
    exit(1);
}

static void make_contexts(int is_es) {
    EGLDisplay display = eglGetPlatformDisplay(EGL_PLATFORM_SURFACELESS_MESA, EGL_DEFAULT_DISPLAY, 0);
    EXPECT(eglInitialize(display, 0, 0) && eglBindAPI(is_es ? EGL_OPENGL_ES_API : EGL_OPENGL_API), 1);
    EGLContext gl = eglCreateContext(display, EGL_NO_CONFIG_KHR, 0, (EGLint[]){EGL_CONTEXT_MAJOR_VERSION, 3, EGL_NONE});
    EXPECT(eglMakeCurrent(display, 0, 0, gl), 1);

    cl_platform_id platform;
    cl_device_id device;
    EXPECT(clGetPlatformIDs(1, &platform, 0), 0);
    cl_context_properties properties[] = {CL_GL_CONTEXT_KHR, (cl_context_properties)gl, CL_EGL_DISPLAY_KHR,
                                          (cl_context_properties)display, CL_CONTEXT_PLATFORM,
                                          (cl_context_properties)platform, 0};
    clGetGLContextInfoKHR_fn ask = clGetExtensionFunctionAddressForPlatform(platform, "clGetGLContextInfoKHR");
    EXPECT(ask(properties, CL_CURRENT_DEVICE_FOR_GL_CONTEXT_KHR, sizeof device, &device, 0), 0);
    context = clCreateContext(properties, 1, &device, 0, 0, &error);
    EXPECT(error, 0);
    properties[1] = (cl_context_properties)properties;
    clCreateContext(properties, 1, &device, 0, 0, &error);
    EXPECT(error, CL_INVALID_GL_SHAREGROUP_REFERENCE_KHR);
    cl_context plain = clCreateContext(0, 1, &device, 0, 0, 0);
    clCreateFromGLBuffer(plain, 0, 1, &error);
    EXPECT(error, CL_INVALID_CONTEXT);

    queue = clCreateCommandQueueWithProperties(context, device, 0, 0);
    program = clCreateProgramWithSource(context, 1, &KERNELS, 0, 0);
    EXPECT(clBuildProgram(program, 0, 0, "", 0, 0), 0);
}

// The objects are the kernel's arguments.
static void run(const char *name, size_t width, size_t height, cl_uint count, const cl_mem *objects) {
    cl_kernel kernel = clCreateKernel(program, name, 0);
    for (cl_uint i = 0; i < count; i++) EXPECT(clSetKernelArg(kernel, i, sizeof *objects, objects + i), 0);
    EXPECT(clEnqueueAcquireGLObjects(queue, count, objects, 0, 0, 0), 0);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 2, 0, (size_t[]){width, height}, 0, 0, 0, 0), 0);
    EXPECT(clEnqueueReleaseGLObjects(queue, count, objects, 0, 0, 0), 0);
    clReleaseKernel(kernel);
}

static GLuint new_texture(GLenum format) {
    GLuint texture;
    glGenTextures(1, &texture);
    glBindTexture(GL_TEXTURE_2D, texture);
    glTexStorage2D(GL_TEXTURE_2D, 1, format, SIDE, SIDE);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MIN_FILTER, GL_NEAREST);
    glTexParameteri(GL_TEXTURE_2D, GL_TEXTURE_MAG_FILTER, GL_NEAREST);
    return texture;
}

// It becomes the target of drawing and reading.
static GLuint new_renderbuffer(void) {
    GLuint renderbuffer, framebuffer;
    glGenRenderbuffers(1, &renderbuffer);
    glBindRenderbuffer(GL_RENDERBUFFER, renderbuffer);
    glRenderbufferStorage(GL_RENDERBUFFER, GL_RGBA8, SIDE, SIDE);
    glGenFramebuffers(1, &framebuffer);
    glBindFramebuffer(GL_FRAMEBUFFER, framebuffer);
    glFramebufferRenderbuffer(GL_FRAMEBUFFER, GL_COLOR_ATTACHMENT0, GL_RENDERBUFFER, renderbuffer);
    return renderbuffer;
}

static void draw(void) {
    GLuint shaders[] = {glCreateShader(GL_VERTEX_SHADER), glCreateShader(GL_FRAGMENT_SHADER)}, linked = glCreateProgram();
    for (int i = 0; i < 2; i++) {
        glShaderSource(shaders[i], 1, i ? &FRAGMENT : &VERTEX, 0);
        glCompileShader(shaders[i]);
        glAttachShader(linked, shaders[i]);
    }
    glLinkProgram(linked);
    glUseProgram(linked);
    glVertexAttribPointer(0, 2, GL_FLOAT, GL_FALSE, 0, 0);
    glEnableVertexAttribArray(0);
    glViewport(0, 0, SIDE, SIDE);
    glDrawArrays(GL_TRIANGLE_STRIP, 0, 4);
}

// The pixels are those of `paint`, with the bits of `flipped` changed.
static void check_pixels(unsigned char pixels[SIDE][SIDE][4], int channels, unsigned char flipped) {
    EXPECT(glGetError(), 0);
    for (int y = 0; y < SIDE; y++)
        for (int x = 0; x < SIDE; x++)
            for (int channel = 0; channel < channels; channel++)
                EXPECT(pixels[y][x][channel] ^ flipped, ((int[]){x, y, 77, 255}[channel]));
}

static void check_picture(int channels, unsigned char flipped) {
    unsigned char pixels[SIDE][SIDE][4];
    glReadPixels(0, 0, SIDE, SIDE, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    check_pixels(pixels, channels, flipped);
}

static void refuse_texture(GLenum target, int level, GLuint name, cl_int expected) {
    clCreateFromGLTexture(context, 0, target, level, name, &error);
    EXPECT(error, expected);
}

// Without drawing, which the virtual i915 device cannot do. Nothing is acquired or released, so no copy can be made.
static void in_place(void) {
    unsigned char pixels[SIDE][SIDE][4];
    cl_mem picture = clCreateFromGLTexture(context, CL_MEM_WRITE_ONLY, GL_TEXTURE_2D, 0, new_texture(GL_RGBA8), 0);
    cl_kernel kernel = clCreateKernel(program, "paint", 0);
    EXPECT(clSetKernelArg(kernel, 0, sizeof picture, &picture), 0);
    EXPECT(clEnqueueNDRangeKernel(queue, kernel, 2, 0, (size_t[]){SIDE, SIDE}, 0, 0, 0, 0) | clFinish(queue), 0);
    glGetTexImage(GL_TEXTURE_2D, 0, GL_RGBA, GL_UNSIGNED_BYTE, pixels);
    check_pixels(pixels, 4, 0);
}

int main(int count, char **arguments) {
    make_contexts(strcmp(arguments[1], "es") == 0);
    if (strcmp(arguments[1], "in-place") == 0) return in_place(), 0;
    GLuint buffer, texture = new_texture(GL_RGBA8), target = new_renderbuffer();
    glGenBuffers(1, &buffer);
    glBindBuffer(GL_ARRAY_BUFFER, buffer);
    glBufferData(GL_ARRAY_BUFFER, sizeof(float[8]), (float[]){1, 1, 1, 1, 1, 1, 1, 1}, GL_STATIC_DRAW);

    cl_mem vertices = clCreateFromGLBuffer(context, CL_MEM_READ_WRITE, buffer, 0);
    cl_mem picture = clCreateFromGLTexture(context, CL_MEM_WRITE_ONLY, GL_TEXTURE_2D, 0, texture, 0);
    run("corners", 4, 1, 1, &vertices);
    run("paint", SIDE, SIDE, 1, &picture);
    draw();
    check_picture(4, 0);

    cl_mem frames[] = {clCreateFromGLRenderbuffer(context, CL_MEM_READ_ONLY, target, 0),
                       clCreateFromGLRenderbuffer(context, CL_MEM_WRITE_ONLY, new_renderbuffer(), 0)};
    run("invert", SIDE, SIDE, 2, frames);
    check_picture(4, 255);

    cl_mem red = clCreateFromGLTexture(context, CL_MEM_WRITE_ONLY, GL_TEXTURE_2D, 0, new_texture(GL_R8), 0);
    run("paint", SIDE, SIDE, 1, &red);
    draw();
    check_picture(1, 0);

    refuse_texture(GL_TEXTURE_2D, 0, 999, CL_INVALID_GL_OBJECT);
    refuse_texture(GL_TEXTURE_3D, 0, texture, CL_INVALID_GL_OBJECT);
    refuse_texture(GL_TEXTURE_2D, 1, texture, CL_INVALID_MIP_LEVEL);
    refuse_texture(GL_ARRAY_BUFFER, 0, texture, CL_INVALID_VALUE);
    refuse_texture(GL_TEXTURE_2D, 0, new_texture(GL_RGB8), CL_INVALID_IMAGE_FORMAT_DESCRIPTOR);

    // A memory object outlives its original, but cannot follow it to another size.
    glDeleteTextures(1, &texture);
    run("paint", SIDE, SIDE, 1, &picture);
    glBufferData(GL_ARRAY_BUFFER, 4096, 0, GL_STATIC_DRAW);
    EXPECT(clEnqueueAcquireGLObjects(queue, 1, &vertices, 0, 0, 0), 0);
    EXPECT(clFinish(queue), CL_OUT_OF_RESOURCES);

    cl_mem all[] = {vertices, picture, frames[0], frames[1], red};
    for (int i = 0; i < 5; i++) EXPECT(clReleaseMemObject(all[i]), 0);
    EXPECT(clReleaseProgram(program) | clReleaseCommandQueue(queue) | clReleaseContext(context), 0);
    return 0;
}
