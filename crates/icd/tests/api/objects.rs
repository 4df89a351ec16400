//! Handles, references, destructors and queries.

use crate::client::*;

#[test]
fn null_wild_mistyped_and_stale_handles_are_errors() {
    let s = Session::new();
    let stale = s.buffer(&[0]);
    ok!(clReleaseMemObject(stale));
    for handle in [null_mut(), 8 as Handle, s.queue, s.context.wrapping_byte_add(8), stale] {
        assert_eq!(call!(clRetainMemObject(handle)), CL_INVALID_MEM_OBJECT);
        assert_eq!(call!(clReleaseKernel(handle)), CL_INVALID_KERNEL);
        assert_eq!(call!(clWaitForEvents(1, &handle)), CL_INVALID_EVENT);
        assert_eq!(call!(clEnqueueMarkerWithWaitList(s.queue, 1, &handle, null_mut())), CL_INVALID_EVENT_WAIT_LIST);
        assert_eq!(make!(clCreateUserEvent(handle)), Err(CL_INVALID_CONTEXT));
    }
}

extern "C" fn gone<const N: u8>(_: Handle, data: *mut c_void) {
    Log::add(data, N);
}

#[test]
fn objects_outlive_their_release_while_used_and_then_go_in_order() {
    let (s, log) = (Session::new(), Log::<u8>::new());
    let buffer = s.buffer(&[0u8; 256]);
    let region = cl_buffer_region { origin: 128, size: 8 };
    let part = make!(clCreateSubBuffer(buffer, 0, CL_BUFFER_CREATE_TYPE_REGION, input(&region))).unwrap();
    ok!(clSetContextDestructorCallback(s.context, Some(gone::<4>), log.data()));
    ok!(clSetMemObjectDestructorCallback(buffer, Some(gone::<3>), log.data()));
    ok!(clSetMemObjectDestructorCallback(buffer, Some(gone::<2>), log.data()));
    ok!(clSetMemObjectDestructorCallback(part, Some(gone::<1>), log.data()));
    s.read::<u8>(part);
    ok!(clReleaseCommandQueue(s.queue));
    ok!(clReleaseContext(s.context));
    ok!(clReleaseMemObject(buffer));
    assert_eq!(call!(clReleaseMemObject(buffer)), CL_INVALID_MEM_OBJECT);
    assert_eq!(get!(Handle, clGetMemObjectInfo(part, CL_MEM_ASSOCIATED_MEMOBJECT)), buffer);
    assert_eq!(get!(u32, clGetContextInfo(s.context, CL_CONTEXT_NUM_DEVICES)), 1);
    assert!(log.entries().is_empty());
    ok!(clReleaseMemObject(part));
    assert_eq!(log.entries(), [1, 2, 3, 4]);
}

#[test]
fn every_core_device_query_is_answered() {
    let s = Session::new();
    for name in (CL_DEVICE_TYPE..=CL_DEVICE_INTEGER_DOT_PRODUCT_ACCELERATION_PROPERTIES_4x8BIT_PACKED_KHR)
        .chain(CL_DEVICE_SPIRV_EXTENDED_INSTRUCTION_SETS_KHR..=CL_DEVICE_SPIRV_CAPABILITIES_KHR)
    {
        assert!(query!(u8, clGetDeviceInfo(s.device, name)).is_ok(), "{name:#x}");
    }
    assert_eq!(query!(u8, clGetDeviceInfo(s.device, CL_PLATFORM_NAME)), Err(CL_INVALID_VALUE));
    assert_eq!(call!(clGetDeviceInfo(s.device, CL_DEVICE_TYPE, 4, output(&mut 0u64), null_mut())), CL_INVALID_VALUE);
    assert!(text!(clGetDeviceInfo(s.device, CL_DEVICE_VERSION)).starts_with("OpenCL 3.1 "));
}

/// `docs/running/applications.md` says who looks for what.
#[test]
fn applications_find_what_they_look_for() {
    let device = Session::new().device;
    let version = text!(clGetDeviceInfo(device, CL_DEVICE_VERSION));
    let refused = ["beignet", "pocl", "clover", "amd-app", "mesa", "neo"];
    assert!(version.starts_with("OpenCL 3.1 ") && !refused.iter().any(|word| version.to_lowercase().contains(word)));
    assert!(text!(clGetDeviceInfo(device, CL_DEVICE_OPENCL_C_VERSION)).starts_with("OpenCL C 2.0 "));
    let driver = text!(clGetDeviceInfo(device, CL_DRIVER_VERSION));
    assert!(driver.split('.').take(2).filter_map(|number| number.parse::<u32>().ok()).count() == 2);
    for truth in [CL_DEVICE_AVAILABLE, CL_DEVICE_IMAGE_SUPPORT, CL_DEVICE_ENDIAN_LITTLE] {
        assert_eq!(get!(u32, clGetDeviceInfo(device, truth)), CL_TRUE);
    }
    assert!(get!(u64, clGetDeviceInfo(device, CL_DEVICE_GLOBAL_MEM_SIZE)) >= 512 << 20);
}

#[test]
fn property_lists_are_checked_and_given_back() {
    let s = Session::new();
    let profiling = [CL_QUEUE_PROPERTIES.into(), CL_QUEUE_PROFILING_ENABLE, 0];
    let queue = |list: &[u64]| make!(clCreateCommandQueueWithProperties(s.context, s.device, list.as_ptr()));
    let made = queue(&profiling).unwrap();
    assert_eq!(query!(u64, clGetCommandQueueInfo(made, CL_QUEUE_PROPERTIES_ARRAY)).unwrap(), profiling);
    assert_eq!(queue(&[&profiling[..2], &profiling[..]].concat()), Err(CL_INVALID_VALUE));
    assert_eq!(queue(&[profiling[0], CL_QUEUE_ON_DEVICE, 0]), Err(CL_INVALID_VALUE));

    let context = |list: &[isize]| make!(clCreateContext(list.as_ptr(), 1, &s.device, None, null_mut()));
    assert_eq!(context(&[CL_CONTEXT_PLATFORM, 16, 0]), Err(CL_INVALID_PLATFORM));
    assert_eq!(context(&[0x7777, 1, 0]), Err(CL_INVALID_PROPERTY));

    let linear = [CL_SAMPLER_FILTER_MODE.into(), CL_FILTER_LINEAR.into(), 0];
    let sampler = make!(clCreateSamplerWithProperties(s.context, linear.as_ptr())).unwrap();
    assert_eq!(get!(u32, clGetSamplerInfo(sampler, CL_SAMPLER_FILTER_MODE)), CL_FILTER_LINEAR);
    assert_eq!(get!(u32, clGetSamplerInfo(sampler, CL_SAMPLER_ADDRESSING_MODE)), CL_ADDRESS_CLAMP);
    assert_eq!(make!(clCreateSampler(s.context, CL_FALSE, 0, CL_FILTER_LINEAR)), Err(CL_INVALID_VALUE));
}

#[test]
fn what_is_not_offered_says_so() {
    let s = Session::new();
    assert_eq!(make!(clCreateFromGLTexture(s.context, 0, 0, 0, 0)), Err(CL_INVALID_CONTEXT));
    assert_eq!(call!(clCreateSubDevices(s.device, [0].as_ptr(), 0, null_mut(), null_mut())), CL_INVALID_VALUE);
    assert_eq!(make!(clCreateProgramWithBuiltInKernels(s.context, 1, &s.device, c"x".as_ptr())), Err(CL_INVALID_VALUE));
}
