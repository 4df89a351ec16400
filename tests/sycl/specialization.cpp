// Specialisation constants, set through a handler and through a kernel bundle.
#include "check.hpp"

struct Filter {
    char taps;
    float weights[3];
    long offset;
};

constexpr sycl::specialization_id<int> rounds{3};
constexpr sycl::specialization_id<bool> negates{false};
constexpr sycl::specialization_id<double> scale{1.5};
constexpr sycl::specialization_id<Filter> filter{Filter{2, {1, 2, 3}, 10}};

struct Specialized {
    double *out;
    void operator()(sycl::item<1> item, sycl::kernel_handler constants) const {
        Filter own = constants.get_specialization_constant<filter>();
        double sum = own.offset;
        for (int round = 0; round < constants.get_specialization_constant<rounds>(); round++)
            for (int tap = 0; tap < own.taps; tap++) sum += own.weights[tap] * item[0];
        sum *= constants.get_specialization_constant<scale>();
        out[item] = constants.get_specialization_constant<negates>() ? -sum : sum;
    }
};

int main() {
    sycl::queue queue;
    auto out = shared<double>(queue, 8);
    Specialized kernel{out.data()};
    queue.submit([&](sycl::handler &h) { h.parallel_for<Specialized>(sycl::range(8), kernel); }).wait();
    for (int i = 0; i < 8; i++) CHECK(out[i] == (10 + 9 * i) * 1.5);

    queue.submit([&](sycl::handler &h) {
        h.set_specialization_constant<negates>(true);
        h.set_specialization_constant<filter>({3, {4, 5, 6}, 1L << 40});
        h.parallel_for<Specialized>(sycl::range(8), kernel);
    }).wait();
    for (int i = 0; i < 8; i++) CHECK(out[i] == ((1L << 40) + 45 * i) * -1.5);

    auto input = sycl::get_kernel_bundle<Specialized, sycl::bundle_state::input>(queue.get_context());
    input.set_specialization_constant<rounds>(7);
    input.set_specialization_constant<scale>(0.25);
    for (auto bundle : {sycl::build(input), sycl::link(sycl::compile(input))}) {
        std::fill(out.begin(), out.end(), 0);
        queue.submit([&](sycl::handler &h) {
            h.use_kernel_bundle(bundle);
            h.parallel_for<Specialized>(sycl::range(8), kernel);
        }).wait();
        for (int i = 0; i < 8; i++) CHECK(out[i] == (10 + 21 * i) * 0.25);
    }
    return failures != 0;
}
