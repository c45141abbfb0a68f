#include "support/testing.h"

#include "base/error.h"
#include "base/random.h"
#include "base/text.h"
#include "compute/cpu/instruction_set.h"
#include "compute/cpu/threads.h"
#include "compute/precision.h"
#include "support/simulated_gpu.h"

namespace dusknet {
namespace {

Floats in_file_order(const Layers& layers, Span Parameter::*which) {
    Floats all;
    for (const Parameter* parameter : list_parameters(layers)) {
        if (const Span array = parameter->*which) {
            const Floats ordered = parameter->to_file_order(array);
            all.insert(all.end(), ordered.begin(), ordered.end());
        }
    }
    return all;
}

}  // namespace

std::string tested_device() {
    const char* name = std::getenv("DUSKNET_TEST_DEVICE");
    return name != nullptr ? name : "cpu";
}

Precision tested_precision() {
    const char* name = std::getenv("DUSKNET_TEST_PRECISION");
    for (const Precision precision : {Precision::tf32, Precision::bf16}) {
        if (name != nullptr && name == name_of(precision)) {
            return precision;
        }
    }
    return Precision::fp32;
}

std::string precision_setting() {
    return "precision=" + std::string(name_of(tested_precision()));
}

double tolerance_for(double in_float32) {
    const bool rounds = in_float32 > 0 && tested_precision() != Precision::fp32;
    return rounds ? std::max(in_float32, product_tolerance(tested_precision())) : in_float32;
}

void fail_on_warning(const std::string& message) {
    ADD_FAILURE() << "warning: " << message;
}

Floats random_floats(Index count, Index seed) {
    const Random random = Random{}.stream(seed);
    Floats values(count);
    for (Index i = 0; i < count; ++i) {
        values[i] = 2 * random.uniform(i) - 1;
    }
    return values;
}

Floats with_many_zeros(Floats values) {
    for (float& value : values) {
        value = std::max(value, 0.0F);
    }
    std::fill_n(values.begin() + std::ssize(values) / 2, values.size() / 8, 0.0F);
    return values;
}

TestBuffer::TestBuffer(const Floats& values, Device& device)
    : buffer_(std::ssize(values)), device_(device) {
    std::copy(values.begin(), values.end(), buffer_.access(host(), Access::overwrite));
}

Floats TestBuffer::values() {
    const float* first = buffer_.access(host(), Access::read);
    return {first, first + buffer_.size()};
}

testing::AssertionResult all_close(std::span<const float> found, const Doubles& expected,
                                   double tolerance) {
    if (found.size() != expected.size()) {
        return testing::AssertionFailure() << found.size() << " values, not " << expected.size();
    }
    tolerance = tolerance_for(tolerance);
    double largest = 0;
    for (const double value : expected) {
        largest = std::max(largest, std::abs(value));
    }
    for (size_t i = 0; i < found.size(); ++i) {
        if (!(std::abs(found[i] - expected[i]) <= tolerance * largest)) {
            return testing::AssertionFailure()
                   << "value " << i << " of " << found.size() << " is " << found[i] << ", not "
                   << expected[i] << "; the largest is " << largest;
        }
    }
    return testing::AssertionSuccess();
}

testing::AssertionResult all_close(std::span<const float> found, const Floats& expected,
                                   double tolerance) {
    return all_close(found, Doubles(expected.begin(), expected.end()), tolerance);
}

testing::AssertionResult mentions(const std::string& text, const std::vector<std::string>& pieces) {
    for (const std::string& piece : pieces) {
        if (text.find(piece) == std::string::npos) {
            return testing::AssertionFailure() << "\"" << piece << "\" is not in: " << text;
        }
    }
    return testing::AssertionSuccess();
}

std::string error_of(const std::function<void()>& action) {
    try {
        action();
    } catch (const Error& error) {
        return error.what();
    }
    return "no error";
}

void on_every_instruction_set(const std::function<void(Device&)>& check) {
    const Index usual_threads = cpu::thread_count();
    const std::string_view usual_set = cpu::instruction_set();
    Index turn = 0;
    for (const std::string_view name : cpu::instruction_sets()) {
        constexpr std::array thread_counts{2, 3, 1};
        cpu::limit_instruction_set(name);
        cpu::set_thread_count(thread_counts[turn++ % std::ssize(thread_counts)]);
        SCOPED_TRACE(host().description());
        check(host());
    }
    cpu::limit_instruction_set(usual_set);
    // More threads than most tests have rows, tiles or channels, and a count that divides nothing.
    for (const Index threads : {7, 64}) {
        cpu::set_thread_count(threads);
        SCOPED_TRACE(host().description());
        check(host());
    }
    cpu::set_thread_count(usual_threads);
}

void on_every_bf16_instruction_set(const std::function<void(Device&)>& check) {
    on_every_instruction_set([&](Device& device) {
        const std::string_view set = cpu::instruction_set();
        if (set == "avx512" && !cpu::has_bf16()) {
            cpu::limit_instruction_set("avx2");
        }
        check(device);
        cpu::limit_instruction_set(set);
    });
}

void on_every_gpu(const std::function<void(Device&)>& check) {
    SimulatedGpu simulated;
    std::vector<Device*> gpus{&simulated};
    error_of([&] { gpus.push_back(&open_device({0})); });  // Gpu.RealOneIsTested reports why not
    for (Device* gpu : gpus) {
        SCOPED_TRACE(gpu->description());
        check(*gpu);
    }
}

void on_every_device(const std::function<void(Device&)>& check) {
    on_every_instruction_set(check);
    on_every_gpu(check);
}

Cfg cfg_of(const std::string& words) {
    const std::vector<std::string_view> lines = split(words, ' ');
    return parse_cfg({lines.begin(), lines.end()}, "test.cfg");
}

Architecture architecture_of(const std::string& words) {
    return Architecture(cfg_of(words));
}

Model model_of(const std::string& words, Device& device) {
    Cfg cfg = cfg_of(words);
    cfg.set(precision_setting());
    Model model(cfg, {&device});
    model.warn = fail_on_warning;
    return model;
}

Floats parameter_values(const Model& model) {
    return in_file_order(model.architecture().layers, &Parameter::values);
}

Floats parameter_gradients(const Plan& plan) {
    return in_file_order(plan.layers(), &Parameter::gradient);
}

void set_parameters(Model& model, const Floats& values) {
    model.begin_change();
    const float* next = values.data();
    for (const Parameter* parameter : list_parameters(model.architecture().layers)) {
        parameter->from_file_order(next, parameter->values);
        next += parameter->size();
    }
}

}  // namespace dusknet
