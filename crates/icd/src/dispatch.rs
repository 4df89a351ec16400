//! The table through which the ICD loader calls, and the addresses of extensions' functions.

use std::ffi::c_void;
use std::{mem, ptr};

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::handle::Handle;
use crate::platform::Platform;
use crate::pointer::Bytes;
use crate::sharing::{self, va};
use crate::{
    absent, buffer, context, device, device_queue, event, image, kernel, memory, pipe, platform, program, queue,
    sampler, svm,
};

macro_rules! table {
    ({ $($module:ident: [$($name:ident)*],)* } renamed { $($field:ident = $function:path,)* }) => {
        cl_icd_dispatch {
            $($($name: mem::transmute($module::$name as *const ()),)*)*
            $($field: mem::transmute($function as *const ()),)*
            // What is left belongs to Direct3D.
            ..mem::zeroed()
        }
    };
}

#[allow(clippy::missing_transmute_annotations)]
// SAFETY: each function has its field's C signature, with transparent wrappers for pointers. A zero field is `None`.
pub static DISPATCH: cl_icd_dispatch = unsafe {
    table! {{
        platform: [
            clGetPlatformIDs clGetPlatformInfo clGetDeviceIDs clUnloadCompiler clUnloadPlatformCompiler
        ],
        device: [
            clGetDeviceInfo clRetainDevice clReleaseDevice clGetDeviceAndHostTimer clGetHostTimer
        ],
        context: [
            clCreateContext clCreateContextFromType clRetainContext clReleaseContext clGetContextInfo
            clSetContextDestructorCallback
        ],
        queue: [
            clCreateCommandQueue clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo
            clSetCommandQueueProperty clFlush clFinish clEnqueueMarker clEnqueueWaitForEvents clEnqueueBarrier
            clEnqueueMarkerWithWaitList clEnqueueBarrierWithWaitList clCreateCommandQueueWithProperties
        ],
        buffer: [
            clCreateBuffer clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueMapBuffer
            clCreateSubBuffer clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect
            clEnqueueFillBuffer clCreateBufferWithProperties
        ],
        image: [
            clCreateImage2D clCreateImage3D clGetSupportedImageFormats clGetImageInfo clEnqueueReadImage
            clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage
            clEnqueueMapImage clCreateImage clEnqueueFillImage clCreateImageWithProperties
        ],
        memory: [
            clRetainMemObject clReleaseMemObject clGetMemObjectInfo clEnqueueUnmapMemObject
            clSetMemObjectDestructorCallback clEnqueueMigrateMemObjects
        ],
        sampler: [
            clCreateSampler clRetainSampler clReleaseSampler clGetSamplerInfo clCreateSamplerWithProperties
        ],
        program: [
            clCreateProgramWithSource clCreateProgramWithBinary clRetainProgram clReleaseProgram clBuildProgram
            clGetProgramInfo clGetProgramBuildInfo clCompileProgram clLinkProgram clCreateProgramWithIL
            clSetProgramSpecializationConstant
        ],
        kernel: [
            clCreateKernel clCreateKernelsInProgram clRetainKernel clReleaseKernel clSetKernelArg clGetKernelInfo
            clGetKernelWorkGroupInfo clEnqueueNDRangeKernel clEnqueueTask clGetKernelArgInfo clSetKernelArgSVMPointer
            clSetKernelExecInfo clCloneKernel clGetKernelSubGroupInfo clGetKernelSuggestedLocalWorkSize
        ],
        event: [
            clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent clGetEventProfilingInfo clSetEventCallback
            clCreateUserEvent clSetUserEventStatus
        ],
        absent: [
            clEnqueueNativeKernel clCreateSubDevices clCreateProgramWithBuiltInKernels clSetProgramReleaseCallback
        ],
        pipe: [clCreatePipe clGetPipeInfo],
        device_queue: [clSetDefaultDeviceCommandQueue],
        self: [
            clGetExtensionFunctionAddress clGetExtensionFunctionAddressForPlatform
        ],
        svm: [
            clSVMAlloc clSVMFree clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap
            clEnqueueSVMUnmap clEnqueueSVMMigrateMem
        ],
    } renamed {
        clCreateFromGLBuffer = absent::no_gl_buffer,
        clCreateFromGLTexture2D = absent::no_gl_texture,
        clCreateFromGLTexture3D = absent::no_gl_texture,
        clCreateFromGLRenderbuffer = absent::no_gl_buffer,
        clGetGLObjectInfo = absent::no_sharing,
        clGetGLTextureInfo = absent::no_sharing,
        clEnqueueAcquireGLObjects = absent::no_sharing,
        clEnqueueReleaseGLObjects = absent::no_sharing,
        clGetGLContextInfoKHR = absent::no_sharing,
        clCreateSubDevicesEXT = absent::clCreateSubDevices,
        clRetainDeviceEXT = device::clRetainDevice,
        clReleaseDeviceEXT = device::clReleaseDevice,
        clCreateEventFromGLsyncKHR = absent::no_gl_sync,
        clCreateFromGLTexture = absent::no_gl_texture,
        clCreateFromEGLImageKHR = absent::no_egl_image,
        clEnqueueAcquireEGLObjectsKHR = absent::no_sharing,
        clEnqueueReleaseEGLObjectsKHR = absent::no_sharing,
        clCreateEventFromEGLSyncKHR = absent::no_egl_sync,
        clGetKernelSubGroupInfoKHR = kernel::clGetKernelSubGroupInfo,
    }}
};

#[unsafe(no_mangle)]
pub extern "C" fn clGetExtensionFunctionAddress(name: Bytes) -> *const c_void {
    match name.terminated().unwrap_or_default() {
        b"clIcdGetPlatformIDsKHR" => platform::clIcdGetPlatformIDsKHR as _,
        b"clCreateCommandQueueWithPropertiesKHR" => queue::clCreateCommandQueueWithProperties as _,
        b"clCreateProgramWithILKHR" => program::clCreateProgramWithIL as _,
        b"clGetKernelSubGroupInfoKHR" => kernel::clGetKernelSubGroupInfo as _,
        b"clGetKernelSuggestedLocalWorkSizeKHR" => kernel::clGetKernelSuggestedLocalWorkSize as _,
        b"clCreateBufferFromFdINTEL" => sharing::clCreateBufferFromFdINTEL as _,
        b"clCreateImageFromFdINTEL" => sharing::clCreateImageFromFdINTEL as _,
        b"clGetDeviceIDsFromVA_APIMediaAdapterINTEL" => va::clGetDeviceIDsFromVA_APIMediaAdapterINTEL as _,
        b"clCreateFromVA_APIMediaSurfaceINTEL" => va::clCreateFromVA_APIMediaSurfaceINTEL as _,
        b"clEnqueueAcquireVA_APIMediaSurfacesINTEL" => va::clEnqueueAcquireVA_APIMediaSurfacesINTEL as _,
        b"clEnqueueReleaseVA_APIMediaSurfacesINTEL" => va::clEnqueueReleaseVA_APIMediaSurfacesINTEL as _,
        name => crate::command_buffer::function(name).unwrap_or(ptr::null()),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetExtensionFunctionAddressForPlatform(platform: Handle<Platform>, name: Bytes) -> *const c_void {
    if platform.get().is_ok() { clGetExtensionFunctionAddress(name) } else { ptr::null() }
}
