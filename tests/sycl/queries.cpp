// What a program can ask of a device and of a kernel. A query that the driver cannot answer throws.
#include "check.hpp"

class Sized;

template <typename... Queries> void ask(const sycl::device &device) { (device.get_info<Queries>(), ...); }

int main() {
    using namespace sycl::info::device;
    using sycl::aspect;
    sycl::queue queue;
    sycl::device device = queue.get_device();
    ask<device_type, vendor_id, max_compute_units, max_work_item_sizes<3>, max_num_sub_groups, preferred_vector_width_half,
        native_vector_width_double, max_clock_frequency, address_bits, max_mem_alloc_size, max_read_image_args,
        image2d_max_width, max_samplers, max_parameter_size, mem_base_addr_align, half_fp_config, single_fp_config,
        double_fp_config, global_mem_cache_type, global_mem_cache_size, global_mem_size, local_mem_type, local_mem_size,
        error_correction_support, profiling_timer_resolution, is_available, built_in_kernel_ids, name, vendor,
        driver_version, version, backend_version, aspects, partition_max_sub_devices, partition_properties,
        partition_affinity_domains, partition_type_property, atomic_memory_order_capabilities,
        atomic_memory_scope_capabilities, atomic_fence_order_capabilities, atomic_fence_scope_capabilities,
        sub_group_independent_forward_progress>(device);
    for (aspect each : {aspect::fp16, aspect::fp64, aspect::usm_host_allocations, aspect::usm_device_allocations,
                        aspect::usm_shared_allocations, aspect::queue_profiling, aspect::online_linker})
        CHECK(device.has(each));

    auto sizes = shared<size_t>(queue, 2);
    auto body = [sizes = sizes.data()](sycl::nd_item<2> item) [[sycl::reqd_work_group_size(2, 32)]] {
        sizes[0] = item.get_sub_group().get_max_local_range()[0];
        sizes[1] = item.get_local_range(1);
    };
    queue.parallel_for<Sized>(sycl::nd_range<2>({4, 64}, {2, 32}), body).wait();
    auto bundle = sycl::get_kernel_bundle<Sized, sycl::bundle_state::executable>(queue.get_context());
    sycl::kernel kernel = bundle.get_kernel<Sized>();
    namespace specific = sycl::info::kernel_device_specific;
    CHECK(kernel.get_info<specific::work_group_size>(device) >= 64 && sizes[1] == 32);
    CHECK(kernel.get_info<specific::compile_work_group_size>(device).size() == 64);
    CHECK(kernel.get_info<specific::max_sub_group_size>(device) >= sizes[0]);
    CHECK(kernel.get_info<specific::preferred_work_group_size_multiple>(device) > 0);

    bool refused = false;
    try {
        queue.parallel_for<Sized>(sycl::nd_range<2>({4, 64}, {4, 16}), body).wait();
    } catch (const sycl::exception &error) {
        refused = error.code() == sycl::errc::nd_range;
    }
    CHECK(refused);

    // Programs take the device's largest group without asking the kernel.
    size_t largest = device.get_info<max_work_group_size>();
    queue.parallel_for(sycl::nd_range<1>(largest, largest), [sizes = sizes.data()](sycl::nd_item<1> item) {
        sizes[0] = sycl::reduce_over_group(item.get_group(), size_t(1), sycl::plus<>());
    }).wait();
    CHECK(sizes[0] == largest);
    return failures != 0;
}
