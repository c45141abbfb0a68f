// Prints what `net test MODEL_FILE IMAGE` does, with nothing of Dusknet but its runtime.

#include <fmt/format.h>

#include "base/fail.h"
#include "network/open_model.h"
#include "network/predictor.h"
#include "tasks/task.h"

namespace dusknet {
namespace {

void print_result(const FileOrBytes& file, const std::string& image) {
    if (file.model_file() == nullptr) {
        fail("{} is not a model file", file.name);
    }
    Model model = open_model(file.model_file()->cfg(), {.weights = file});
    Plan plan(model, {});
    Predictor predictor(plan);
    const Shape shape = model.data_spec().input.load(image, predictor.next_input());
    const float* output = predictor.predict(1);
    const SharedResult result =
        task_of(model).decode({model, plan.architecture(), {&output, 1}, shape}, {});
    fmt::print("{}\n", image);
    for (const std::string& line : result->lines(Legend(model))) {
        fmt::print("  {}\n", line);
    }
}

}  // namespace
}  // namespace dusknet

int main(int count, char** arguments) try {
    if (count != 3) {
        dusknet::fail("usage: predict_alone MODEL_FILE IMAGE");
    }
    dusknet::print_result({arguments[1]}, arguments[2]);
} catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
}
