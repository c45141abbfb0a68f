#pragma once

// Small helpers that most tests use.

#include <gtest/gtest.h>

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "network/plan/plan.h"

namespace dusknet {

using Floats = std::vector<float>;
using Doubles = std::vector<double>;

/// Where the commands and the C API run, and the precision of networks on any GPU. They are "cpu"
/// and fp32 unless DUSKNET_TEST_DEVICE and DUSKNET_TEST_PRECISION say otherwise, as in
/// tests/gpu.sh.
std::string tested_device();
Precision tested_precision();

/// "precision=fp32"
std::string precision_setting();

/// A tolerance as it is, or in tf32 and bf16 at least that of their products. Exact stays exact.
double tolerance_for(double in_float32);

void fail_on_warning(const std::string& message);

/// Evenly spread from -1 to 1.
Floats random_floats(Index count, Index seed);

/// Makes the negative values zero, as a ReLU does, and a long stretch of the others.
Floats with_many_zeros(Floats values);

/// A buffer that holds given values.
class TestBuffer {
public:
    TestBuffer(const Floats& values, Device& device);

    /// Full of NaN, so that a value that is read before it is written shows.
    TestBuffer(Index size, Device& device) : TestBuffer(Floats(size, NAN), device) {}

    Span span() {
        return {buffer_, device_};
    }

    Floats values();

private:
    Buffer buffer_;
    Device& device_;
};

/// Passes if no value is further from its expected one than tolerance_for(`tolerance`) times the
/// largest of those.
testing::AssertionResult all_close(std::span<const float> found, const Doubles& expected,
                                   double tolerance);
testing::AssertionResult all_close(std::span<const float> found, const Floats& expected,
                                   double tolerance);

/// Passes if the text holds all of the pieces.
testing::AssertionResult mentions(const std::string& text, const std::vector<std::string>& pieces);

/// The message of the Error that `action` throws, or "no error".
std::string error_of(const std::function<void()>& action);

/// Calls `check` with the CPU, once for each instruction set that it has. Those have 1 to 3
/// threads, and the best set runs again with 7 and with 64.
void on_every_instruction_set(const std::function<void(Device&)>& check);

/// The same for a check that calls the bf16 kernels directly. Those for AVX-512 use AVX512-BF16,
/// so on a CPU without it, AVX2's emulation of them takes their place.
void on_every_bf16_instruction_set(const std::function<void(Device&)>& check);

/// Calls `check` with a simulated GPU, and with a real one if the build and the machine have it.
void on_every_gpu(const std::function<void(Device&)>& check);

void on_every_device(const std::function<void(Device&)>& check);

/// A cfg written on one line, with spaces for line breaks. It is named test.cfg.
Cfg cfg_of(const std::string& words);

Architecture architecture_of(const std::string& words);

/// In the tested precision, with every layer on `device`. A warning from a plan fails the test.
Model model_of(const std::string& words, Device& device = host());

/// All parameters, or the gradients of all that are learned, in the order of a weights file.
Floats parameter_values(const Model& model);
Floats parameter_gradients(const Plan& plan);
void set_parameters(Model& model, const Floats& values);

}  // namespace dusknet
