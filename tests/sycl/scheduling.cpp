// Events, host tasks, barriers, profiling and graphs, over several queues.
#include "check.hpp"

int main() {
    sycl::queue first{sycl::property::queue::enable_profiling()};
    sycl::queue second(first.get_context(), first.get_device(), sycl::property::queue::in_order());
    const int count = 4096;
    auto left = shared<int>(first, count), right = left;
    int *a = left.data(), *b = right.data();

    sycl::event numbered = first.parallel_for(count, [=](sycl::id<1> i) { a[i] = i; });
    sycl::event filled = first.fill(b, 5, count);
    sycl::event added = second.parallel_for(sycl::range(count), {numbered, filled}, [=](sycl::id<1> i) { b[i] += a[i]; });
    sycl::event reversed = first.submit([&](sycl::handler &h) {
        h.depends_on(added);
        h.host_task([=] { std::reverse(b, b + count); });
    });
    first.ext_oneapi_submit_barrier({reversed});
    first.parallel_for(count, [=](sycl::id<1> i) { a[i] += b[i]; }).wait_and_throw();
    for (int value : left) CHECK(value == count + 4);

    using namespace sycl::info;
    CHECK(numbered.get_info<event::command_execution_status>() == event_command_status::complete);
    CHECK(numbered.get_profiling_info<event_profiling::command_submit>() <=
          numbered.get_profiling_info<event_profiling::command_start>());
    CHECK(numbered.get_profiling_info<event_profiling::command_start>() <
          numbered.get_profiling_info<event_profiling::command_end>());

    for (int round = 0; round < 1000; round++) second.single_task([=] { a[0] = a[0] % 1000 * 3 + round; });
    second.wait();
    int wanted = count + 4;
    for (int round = 0; round < 1000; round++) wanted = wanted % 1000 * 3 + round;
    CHECK(a[0] == wanted);

    // A buffer moves between contexts through the host.
    sycl::queue apart(sycl::context(first.get_device()), first.get_device());
    sycl::buffer<int> buffer(right.begin(), right.end());
    for (sycl::queue queue : {first, apart, second})
        queue.submit([&](sycl::handler &h) {
            sycl::accessor all(buffer, h);
            h.parallel_for(count, [=](sycl::id<1> i) { all[i] *= 2; });
        });
    CHECK(sycl::host_accessor(buffer)[7] == 8 * right[7]);

    if (second.get_device().has(sycl::aspect::ext_oneapi_limited_graph)) {
        sycl::ext::oneapi::experimental::command_graph graph(second);
        graph.begin_recording(second);
        second.parallel_for(count, [=](sycl::id<1> i) { b[i] = a[i] + 1; });
        second.parallel_for(count, [=](sycl::id<1> i) { a[i] = b[i] + 1; });
        graph.end_recording();
        auto executable = graph.finalize();
        for (int round = 0; round < 3; round++) second.ext_oneapi_graph(executable);
        second.wait();
        CHECK(a[1] == count + 10);
    }
    return failures != 0;
}
