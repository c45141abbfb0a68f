#include "compute/devices.h"
#include "compute/ops/axpby.h"
#include "support/testing.h"

namespace dusknet {
namespace {

TEST(Simulation, FusesMultiplyAddsAsNvccDoes) {
    // The square of a has a last bit, 2^-24, that a float cannot hold.
    constexpr float a = 1 + 0x1p-12F;
    Device& gpu = open_device({0});
    TestBuffer x(Floats{a}, gpu);
    TestBuffer y(Floats{a}, gpu);
    axpby(1, a, x.span(), -a, y.span());
    EXPECT_EQ(std::abs(y.values()[0]), 0x1p-24F);
}

}  // namespace
}  // namespace dusknet
