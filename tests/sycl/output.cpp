// `sycl::stream` and `printf`. The program reads its own output back.
#include "check.hpp"

#include <string>
#include <unistd.h>

template <typename Work> std::string printed_by(Work work) {
    std::FILE *file = std::tmpfile();
    int original = dup(STDOUT_FILENO);
    dup2(fileno(file), STDOUT_FILENO);
    work();
    std::fflush(stdout);
    dup2(original, STDOUT_FILENO);
    std::string text(4096, 0);
    text.resize(pread(fileno(file), text.data(), text.size(), 0));
    return text;
}

int main() {
    sycl::queue queue;
    std::string streamed = printed_by([&] {
        queue.submit([&](sycl::handler &h) {
            sycl::stream out(1024, 256, h);
            h.parallel_for(sycl::range(2, 2), [=](sycl::item<2> item) {
                if (item.get_linear_id() != 3) return;
                out << "at " << item.get_id() << ' ' << -12L << ' ' << 1.5f << ' ' << 0.25 << ' ' << sycl::int2(4, 5) << ' '
                    << true << ' ' << sycl::hex << 255 << sycl::endl;
            });
        });
        queue.wait();
    });
    CHECK(streamed == "at {1, 1} -12 1.5 0.25 4, 5 true ff\n");

    std::string formatted = printed_by([&] {
        queue.parallel_for(4, [](sycl::id<1> i) {
            using sycl::ext::oneapi::experimental::printf;
            if (i == 2) printf("item %zu: %5.2f %s %c %lld %#x\n", i[0], i[0] * 1.5f, "text", 'c', -5LL, 255);
        }).wait();
    });
    CHECK(formatted == "item 2:  3.00 text c -5 0xff\n");
    return failures != 0;
}
