//! The table through which the ICD loader calls, and the addresses of extensions' functions.

use std::ffi::c_void;
use std::{mem, ptr};

use opencl_sys::cl_icd::cl_icd_dispatch;

use crate::built_in::{self, accelerator};
use crate::ffi::{Bytes, Handle};
use crate::roots::Platform;
use crate::sharing::{descriptor, external, gl, va};
use crate::{
    absent, buffer, context, device, device_queue, event, image, kernel, memory, pipe, platform, program, queue,
    sampler, svm, unified, variable,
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

/// Each handle points to it, by way of this symbol.
#[unsafe(export_name = "cruller_icd_dispatch")]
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
            clEnqueueNativeKernel clCreateSubDevices clSetProgramReleaseCallback
        ],
        built_in: [clCreateProgramWithBuiltInKernels],
        gl: [
            clCreateFromGLBuffer clCreateFromGLTexture clCreateFromGLRenderbuffer clGetGLObjectInfo clGetGLTextureInfo
            clEnqueueAcquireGLObjects clEnqueueReleaseGLObjects clGetGLContextInfoKHR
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
        clCreateFromGLTexture2D = gl::clCreateFromGLTexture,
        clCreateFromGLTexture3D = gl::clCreateFromGLTexture,
        clCreateSubDevicesEXT = absent::clCreateSubDevices,
        clRetainDeviceEXT = device::clRetainDevice,
        clReleaseDeviceEXT = device::clReleaseDevice,
        clCreateEventFromGLsyncKHR = absent::no_gl_sync,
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
        b"clGetGLContextInfoKHR" => gl::clGetGLContextInfoKHR as _,
        b"clCreateAcceleratorINTEL" => accelerator::clCreateAcceleratorINTEL as _,
        b"clRetainAcceleratorINTEL" => accelerator::clRetainAcceleratorINTEL as _,
        b"clReleaseAcceleratorINTEL" => accelerator::clReleaseAcceleratorINTEL as _,
        b"clGetAcceleratorInfoINTEL" => accelerator::clGetAcceleratorInfoINTEL as _,
        b"clCreateBufferFromFdINTEL" => descriptor::clCreateBufferFromFdINTEL as _,
        b"clCreateImageFromFdINTEL" => descriptor::clCreateImageFromFdINTEL as _,
        b"clCreateBufferFromLibvaIntel" => descriptor::clCreateBufferFromLibvaIntel as _,
        b"clCreateImageFromLibvaIntel" => descriptor::clCreateImageFromLibvaIntel as _,
        b"clGetMemObjectFdIntel" => descriptor::clGetMemObjectFdIntel as _,
        b"clEnqueueAcquireExternalMemObjectsKHR" => external::clEnqueueAcquireExternalMemObjectsKHR as _,
        b"clEnqueueReleaseExternalMemObjectsKHR" => external::clEnqueueReleaseExternalMemObjectsKHR as _,
        b"clGetDeviceIDsFromVA_APIMediaAdapterINTEL" => va::clGetDeviceIDsFromVA_APIMediaAdapterINTEL as _,
        b"clCreateFromVA_APIMediaSurfaceINTEL" => va::clCreateFromVA_APIMediaSurfaceINTEL as _,
        b"clEnqueueAcquireVA_APIMediaSurfacesINTEL" => va::clEnqueueAcquireVA_APIMediaSurfacesINTEL as _,
        b"clEnqueueReleaseVA_APIMediaSurfacesINTEL" => va::clEnqueueReleaseVA_APIMediaSurfacesINTEL as _,
        b"clHostMemAllocINTEL" => unified::clHostMemAllocINTEL as _,
        b"clDeviceMemAllocINTEL" => unified::clDeviceMemAllocINTEL as _,
        b"clSharedMemAllocINTEL" => unified::clSharedMemAllocINTEL as _,
        b"clMemFreeINTEL" => unified::clMemFreeINTEL as _,
        b"clMemBlockingFreeINTEL" => unified::clMemBlockingFreeINTEL as _,
        b"clGetMemAllocInfoINTEL" => unified::clGetMemAllocInfoINTEL as _,
        b"clSetKernelArgMemPointerINTEL" => unified::clSetKernelArgMemPointerINTEL as _,
        b"clEnqueueMemcpyINTEL" => unified::clEnqueueMemcpyINTEL as _,
        b"clEnqueueMemFillINTEL" => unified::clEnqueueMemFillINTEL as _,
        b"clEnqueueMemsetINTEL" => unified::clEnqueueMemsetINTEL as _,
        b"clEnqueueMigrateMemINTEL" => unified::clEnqueueMigrateMemINTEL as _,
        b"clEnqueueMemAdviseINTEL" => unified::clEnqueueMemAdviseINTEL as _,
        b"clSetKernelArgDevicePointerEXT" => unified::clSetKernelArgDevicePointerEXT as _,
        b"clEnqueueReadGlobalVariableINTEL" => variable::clEnqueueReadGlobalVariableINTEL as _,
        b"clEnqueueWriteGlobalVariableINTEL" => variable::clEnqueueWriteGlobalVariableINTEL as _,
        name => crate::command_buffer::function(name).unwrap_or(ptr::null()),
    }
}

#[unsafe(no_mangle)]
pub extern "C" fn clGetExtensionFunctionAddressForPlatform(platform: Handle<Platform>, name: Bytes) -> *const c_void {
    if platform.get().is_ok() { clGetExtensionFunctionAddress(name) } else { ptr::null() }
}
