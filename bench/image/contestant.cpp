// Our side of image_race.py.
//
//   image_contestant IMAGE SIDE darknet|antialiased SECONDS OUT
//
// Stretches IMAGE to a square input again and again, on one thread. Prints the median milliseconds
// of CPU time, and writes the input to OUT as float32 in [height][width][channels].

#include <fmt/format.h>

#include <ctime>

#include "base/files.h"
#include "base/output_files.h"
#include "image/resize.h"

namespace dusknet {
namespace {

double median_cpu_ms(const std::function<void()>& step, double seconds) {
    step();
    std::vector<double> times;
    for (double total = 0; times.size() < 3 || total < seconds; total += times.back()) {
        const std::clock_t start = std::clock();
        step();
        times.push_back(static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
    }
    std::sort(times.begin(), times.end());
    return 1e3 * times[times.size() / 2];
}

void compete(const std::vector<std::string>& arguments) {
    const Index side = std::stoi(arguments[1]);
    const Shape target{3, side, side};
    const ResizeFilter filter =
        arguments[2] == "darknet" ? ResizeFilter::darknet : ResizeFilter::antialiased;
    std::vector<float> input(target.size());
    const auto step = [&] {
        load_fitted(arguments[0], target, Resize::stretch, input.data(), filter);
    };
    fmt::print("{}\n", median_cpu_ms(step, std::stod(arguments[3])));
    write_file(arguments[4],
               {reinterpret_cast<const char*>(input.data()), input.size() * sizeof(float)});
}

}  // namespace
}  // namespace dusknet

int main(int count, char** words) {
    if (count != 6) {
        std::fputs("usage: image_contestant IMAGE SIDE darknet|antialiased SECONDS OUT\n", stderr);
        return 2;
    }
    try {
        dusknet::compete({words + 1, words + count});
    } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        return 1;
    }
    return 0;
}
